import random

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from foldproof.data.readers.ids import IdFinder
from foldproof.data.readers.lists import read_list
from helpers import TINY, write


def run_stages(work, name, *stages):
    return "".join(work.command("stage", stage, name) for stage in stages)


def test_the_pacs_recipe_runs_on_a_sample_and_calls_it_incomplete(work, real_data):
    settings = [f"baseline.{key}={value}" for key, value in TINY.items()]
    work.command("add", "pacs", "--from", real_data / "pacs", "--set", *settings)
    run_stages(work, "pacs", "convert", "manifest", "split", "check", "cache", "train", "evaluate")
    metrics = work.json("metrics/pacs.json")
    assert metrics["split"]["complete"] is False
    assert {name: fold["samples"] for name, fold in metrics["folds"].items()} == dict.fromkeys(
        ["art_painting", "cartoon", "photo", "sketch"], 140
    )


@pytest.mark.parametrize(("part", "lines"), [("train", 8977), ("crossval", 1014)])
def test_the_official_pacs_lists_are_read_whole(real_data, tmp_path, part, lines):
    def joined(part):
        return "".join(
            p.read_text() for p in (real_data / "pacs/lists").glob(f"*_{part}_kfold.txt")
        )

    paths = [line.split()[0] for line in joined("test").splitlines()]
    listed = read_list(
        write(tmp_path / "l.txt", joined(part)), IdFinder(zip(paths, paths, strict=True))
    )
    assert (len(set(listed.ids)), listed.missing, listed.ambiguous) == (lines, {}, {})


def test_clinicdbs_masks_convert_and_its_recipes_hold_the_known_videos_and_ids(work, real_data):
    folder = real_data / "clinicdb"
    work.command("add", "set", "--recipe", "clinicdb-published", "--from", folder)
    run_stages(work, "set", "convert", "manifest", "split", "check")
    for id_ in ("1", "106", "389"):
        raw = np.asarray(Image.open(folder / f"Ground Truth/{id_}.png").convert("L"))
        assert np.array_equal(work.mask(id_), raw >= 128)
    videos = pd.read_csv(folder / "sequences.csv", dtype={"frame": str}).set_index("frame").sequence
    assert work.table().declared_group.str[-2:].astype(int).to_dict() == videos.to_dict()
    random.Random(42).shuffle(ids := list(map(str, range(1, 613))))
    parts = [work.folds()["fold0"][part] for part in ("train", "val", "test")]
    assert parts == [sorted(ids[:392]), sorted(ids[392:490]), sorted(ids[490:])]
    assert work.findings["group-across-parts"]["severity"] == "allowed"


@pytest.mark.parametrize(
    ("recipe", "name", "count"), [("clinicdb", "clinicdb/tif", 4), ("kvasir-seg", "kvasir", 40)]
)
def test_real_tiff_and_jpeg_masks_convert(work, real_data, recipe, name, count):
    work.command("add", "set", "--recipe", recipe, "--from", real_data / name)
    assert f"Converted {count} masks" in run_stages(work, "set", "convert", "manifest")
    assert set(work.table().err) | set(work.table().excluded) == {""}


def audit_findings(work, *arguments, status=0):
    work.command("audit", *arguments, status=status)
    return {each["code"]: each for each in work.json("foldproof-audit/findings.json")["findings"]}


def test_the_usual_clinicdb_split_is_caught_with_nothing_declared(work, real_data):
    numbers, options = list(range(1, 613)), []
    random.Random(42).shuffle(numbers)
    for part, ids in (("train", numbers[:392]), ("val", numbers[392:490]), ("test", numbers[490:])):
        options += [f"--{part}", write(work.root / f"{part}.txt", "\n".join(map(str, ids)))]
    lean = work.root / "clinicdb"
    lean.mkdir()
    for name in ("Original", "Ground Truth"):
        (lean / name).symlink_to(real_data / "clinicdb" / name)
    flagged = audit_findings(work, lean, *options, status=1)["sequence-across-parts"]["samples"]
    assert len({f"Original/{n}.png" for n in numbers[490:]} & set(flagged)) >= 115


@pytest.mark.parametrize("name", ["pacs", "kvasir", "bccd", "voc2012/VOCdevkit"])
def test_still_pictures_hold_no_sequences(work, real_data, name):
    audit_findings(work, real_data / name, "--part", "none")
    assert ",sequence," not in (work.root / "foldproof-audit/links.csv").read_text()
