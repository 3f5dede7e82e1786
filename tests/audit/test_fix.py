"""`foldproof fix` writes a clear split in the user's own form, and changes no row that it keeps."""

import json
import random
import shlex
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import openpyxl
import pandas as pd
import pytest
import yaml
from PIL import Image

from foldproof.audit.fix import plan_fix, write_fix
from foldproof.audit.run import run_audit
from foldproof.data.reading.location import locate
from foldproof.data.reading.options import ReadOptions
from foldproof.utils.csv_files import read_csv
from helpers import TINTS, picture, save, snapshot, write

PARTS = ("train", "val", "test")
STRATEGIES = ("drop-train", "drop-test", "redraw")
# The copies are exact, and the other searches would take most of the time.
EXACT_ONLY = ("links.near=false", "links.sequences=false")


class Sample(NamedTuple):
    number: int
    # Samples with one source are copies of each other.
    source: int
    part: str

    @property
    def label(self):
        return ("cat", "dog")[self.source % 2]

    @property
    def name(self):
        return f"{self.number:03}"

    @property
    def text(self):
        words = random.Random(self.source).sample(range(10_000), 9)
        return " ".join(f"word{word}" for word in words)

    @property
    def image(self):
        return picture(self.source, TINTS[self.label], (32, 32))


def draw_samples(seed):
    """Ten sources that stay in one part, and four whose copies may cross the split."""
    rng = random.Random(str(seed))
    placed = list(enumerate(["train"] * 6 + ["val", "val", "test", "test"]))
    placed += [(10, "train"), (10, "test"), (11, "train"), (11, "val")]
    placed += [(source, rng.choice(PARTS)) for source in (10, 12, 12, 13, 13, 13)]
    rng.shuffle(placed)
    return [Sample(number, *place) for number, place in enumerate(placed)]


def of(samples, *parts):
    return [sample for sample in samples if sample.part in parts]


def lines_of(path):
    return path.read_bytes().decode().splitlines(keepends=True)


# Each form writes the samples, and returns a function that reads a dataset of that form without
# foldproof, as each part's records. A record holds all that must stay as it is.


def csv_tables(root, samples):
    head = "\ufeffExported notes;;\r\nNr;Text;Label\r\n"
    for part in PARTS:
        rows = (f'{s.name};"{s.text}\n""and"" more";{s.label}\r\n' for s in of(samples, part))
        write(root / f"{part}.csv", head + "".join(rows))

    def read(folder, part):
        text = (folder / f"{part}.csv").read_bytes().decode()
        assert text.startswith(head)
        return text.removeprefix(head).split("\r\n")[:-1]

    return read


def split_column(root, samples):
    words = {"train": "Training", "val": "dev", "test": "Test"}
    rows = (f"{s.name}\t{s.text}\t{words[s.part]}\t{s.label}\n" for s in samples)
    write(root / "all.tsv", "nr\ttext\tusage\tlabel\n" + "".join(rows))

    def read(folder, part):
        cell = f"\t{words[part]}\t"
        return [line.replace(cell, "\t") for line in lines_of(folder / "all.tsv") if cell in line]

    return read


def json_lines(root, samples):
    for part in PARTS:
        rows = (
            f'{{"text":"{s.text}",  "label":"{s.label}", "n": 1.50}}\n' for s in of(samples, part)
        )
        write(root / f"{part}.jsonl", "".join(rows))
    return lambda folder, part: lines_of(folder / f"{part}.jsonl")


def rows_of(samples, part):
    return [{"nr": s.name, "text": s.text, "label": s.label} for s in of(samples, part)]


def parquet(root, samples):
    for part in PARTS:
        pd.DataFrame(rows_of(samples, part)).to_parquet(root / f"{part}-00000-of-00001.parquet")
    return lambda folder, part: list(
        pd.read_parquet(folder / f"{part}-00000-of-00001.parquet").itertuples(index=False)
    )


def workbook(root, samples):
    save(root, {f"images/{s.name}.png": s.image for s in samples})
    with pd.ExcelWriter(root / "notes.xlsx") as book:
        for part in PARTS:
            rows = [{"file": f"{s.name}.png", "label": s.label} for s in of(samples, part)]
            pd.DataFrame(rows).to_excel(book, sheet_name=part, index=False)
    return lambda folder, part: list(openpyxl.load_workbook(folder / "notes.xlsx")[part].values)[1:]


def json_lists(root, samples):
    save(root, {f"images/{s.name}.png": s.image for s in samples})
    lists = {part: [f"{s.name}.png" for s in of(samples, part)] for part in PARTS}
    write(root / "split.json", json.dumps(lists, indent=2))
    return lambda folder, part: [
        (name, (folder / "images" / name).read_bytes())
        for name in json.loads((folder / "split.json").read_text())[part]
    ]


def class_folders(root, samples):
    # Each part numbers its own files, so a file that moves finds its name taken.
    for part in PARTS:
        own = sorted(of(samples, part), key=lambda sample: sample.label)
        for label in ("cat", "dog"):
            images = (s.image for s in own if s.label == label)
            save(root, {f"{part}/{label}/{n}.png": image for n, image in enumerate(images)})
    return lambda folder, part: [
        (path.parent.name, path.read_bytes()) for path in (folder / part).glob("*/*")
    ]


def voc_lists(root, samples):
    save(root, {f"JPEGImages/{s.name}.png": s.image for s in samples})
    for name, parts in {**{part: [part] for part in PARTS}, "trainval": PARTS[:2]}.items():
        write(root / f"ImageSets/{name}.txt", "\n".join(s.name for s in of(samples, *parts)))

    def read(folder, part):
        names = {path.stem: path.read_text().split() for path in folder.glob("ImageSets/*")}
        assert sorted(names["trainval"]) == sorted(names["train"] + names["val"])
        return [(name, (folder / f"JPEGImages/{name}.png").read_bytes()) for name in names[part]]

    return read


def masks_and_lists(root, samples):
    for s in samples:
        mask = Image.new("L", (32, 32))
        mask.paste(1, (0, 0, 8, 4 + s.number))
        save(root, {f"{s.part}/{s.name}.png": s.image, f"{s.part}annot/{s.name}.png": mask})
    for part in PARTS:
        rows = (f"/a/{part}/{s.name}.png /a/{part}annot/{s.name}.png\n" for s in of(samples, part))
        write(root / f"{part}.txt", "".join(rows))

    def read(folder, part):
        rows = [line.replace("/a/", "").split() for line in lines_of(folder / f"{part}.txt")]
        files = {str(path.relative_to(folder)) for path in folder.glob(f"{part}*/*")}
        assert {name for row in rows for name in row} == files
        return [tuple((folder / name).read_bytes() for name in row) for row in rows]

    return read


def yolo(root, samples):
    for s in samples:
        save(root, {f"images/{s.part}/{s.name}.png": s.image})
        write(root / f"labels/{s.part}/{s.name}.txt", f"{s.source % 2} 0.5 0.5 0.2 0.1{s.name}\n")
    entries = {part: f"images/{part}" for part in PARTS}
    write(root / "data.yaml", yaml.safe_dump({"path": str(root), **entries, "names": ["a", "b"]}))

    def read(folder, part):
        settings = yaml.safe_load((folder / "data.yaml").read_text())
        assert Path(settings["path"]) == folder
        images = sorted((folder / settings[part]).iterdir())
        labels = sorted((folder / "labels" / part).iterdir())
        return [(a.read_bytes(), b.read_text()) for a, b in zip(images, labels, strict=True)]

    return read


def coco(root, samples):
    for part in PARTS:
        own = list(enumerate(of(samples, part)))
        save(root, {f"{part}/{s.name}.png": s.image for _, s in own})
        content = {
            "categories": [{"id": 1, "name": "pet"}],
            "images": [
                {"id": n, "file_name": f"{s.name}.png", "width": 32, "height": 32} for n, s in own
            ],
            "annotations": [
                {"id": n, "image_id": n, "category_id": 1, "bbox": [0, 0, 9, 5 + s.number]}
                for n, s in own
            ],
        }
        write(root / part / "_annotations.coco.json", json.dumps(content, indent=1))

    def read(folder, part):
        content = json.loads((folder / part / "_annotations.coco.json").read_text())
        names = {image["id"]: image["file_name"] for image in content["images"]}
        assert sorted(names.values()) == sorted(path.name for path in folder.glob(f"{part}/*.png"))
        assert len({box["id"] for box in content["annotations"]}) == len(names)
        return [(names[box["image_id"]], *box["bbox"]) for box in content["annotations"]]

    return read


FORMS = [
    *(csv_tables, split_column, json_lines, parquet, workbook, json_lists),
    *(class_folders, voc_lists, masks_and_lists, yolo, coco),
]


@pytest.fixture
def data(work):
    (work.root / "data").mkdir()
    return work.root / "data"


def audit_of(path):
    options = ReadOptions(overrides=EXACT_ONLY)
    return run_audit("data", locate(path, options), options)


def fix(work, *arguments, status=0):
    arguments += ("--set", *EXACT_ONLY)
    return work.command("fix", "data", "--out", "out", *arguments, status=status)


def follow_next_step(work, output):
    """Run the audit that `fix` prints last, and return its findings."""
    work.command(*shlex.split(output.rpartition(": foldproof ")[2]))
    return work.json("foldproof-audit/findings.json")


@pytest.mark.parametrize("form", FORMS)
def test_any_leaking_split_becomes_clear_and_kept_rows_are_unchanged(work, data, form):
    samples = draw_samples(form.__name__)
    read = form(data, samples)
    before, outcome = snapshot(data), audit_of(data)
    assert outcome.verdict == "leaks"
    given = {part: Counter(read(data, part)) for part in PARTS}

    for strategy in STRATEGIES:
        out = work.root / strategy
        result = write_fix(outcome, plan_fix(outcome, strategy), out)
        fixed = {part: Counter(read(out, part)) for part in PARTS}
        assert result.conclusion.startswith("No leaks")
        if strategy == "redraw":
            assert sum(fixed.values(), Counter()) == sum(given.values(), Counter())
            assert all(abs(fixed[part].total() - given[part].total()) <= 1 for part in PARTS)
            continue
        order = PARTS if strategy == "drop-train" else PARTS[::-1]
        for position, part in enumerate(order):
            taken = {sample.source for sample in of(samples, *order[position + 1 :])}
            assert fixed[part] <= given[part]
            assert fixed[part].total() == sum(s.source not in taken for s in of(samples, part))
    assert snapshot(data) == before


def test_outside_tables_keep_their_order_and_the_users_pairs_follow(work, data):
    samples = draw_samples(0)
    save(data, {f"{s.name}.png": s.image for s in samples})
    for name, parts in (("a.csv", PARTS[:2]), ("b.csv", PARTS[2:])):
        rows = [f"{s.name}.png,{s.label}\n" for s in of(samples, *parts)]
        write(work.root / name, "".join(["scan,finding\n", *rows, rows[0]]))
    name_of = {(s.source, s.part): f"{s.name}.png" for s in samples}
    twin, tested = name_of[0, "train"], name_of[8, "test"]
    write(work.root / "pairs.csv", f"a,b,verdict\n{twin},{tested},same\n")

    output = fix(work, "--train", "a.csv", "--test", "b.csv", "--pairs", "pairs.csv")
    assert "--train out/a.csv --test out/b.csv" in output
    assert follow_next_step(work, output)["verdict"] == "clear"
    assert lines_of(work.root / "out/b.csv") == lines_of(work.root / "b.csv")[:-1]
    kept = lines_of(work.root / "out/a.csv")
    assert kept == [line for line in lines_of(work.root / "a.csv")[:-1] if line in kept]
    assert (work.root / "out" / tested).is_symlink()
    assert not (work.root / "out" / twin).exists()
    changes = read_csv(work.root / "out/.foldproof/changes.csv")
    assert changes.reason[changes.sample_id == twin].item().endswith(tested)


def test_data_without_a_split_is_given_one(work, data):
    save(data, {f"{s.label}/{s.name}.png": s.image for s in draw_samples(0)})
    assert follow_next_step(work, fix(work, "--shares", 60, 0, 40))["verdict"] == "clear"
    sizes = Counter(path.parts[-3] for path in work.root.glob("out/*/*/*.png"))
    assert sizes.keys() == {"train", "test"}
    assert abs(sizes["test"] - 8) <= 1
    assert not any(path.is_symlink() for path in work.root.glob("out/**"))
    assert "expected three numbers" in fix(work, "--shares", 1, 0, 0, status=2)


def test_a_possible_id_that_a_new_split_would_cross_is_asked_about(work, data):
    rows = (f"{Sample(n, n, '').text},{'ab'[n // 3 % 2]},k{n // 3 * 37}\n" for n in range(60))
    write(data / "notes.csv", "text,label,akte\n" + "".join(rows))
    assert "--group akte" in fix(work, status=2)
    assert not (work.root / "out").exists()
    assert follow_next_step(work, fix(work, "--group", "akte"))["verdict"] == "clear"
    ids = [set(read_csv(work.root / f"out/{part}.csv").akte) for part in PARTS]
    assert sum(map(len, ids)) == 20


def test_an_open_question_stops_the_fix_of_a_split_that_leaks(work, data):
    json_lines(data, draw_samples(0))
    write(data / "patients.xls", "unreadable")
    assert "--ignore patients.xls" in fix(work, status=2)
    fix(work, "--ignore", "patients.xls")


def test_a_redraw_that_the_form_cannot_express_is_refused(work, data):
    samples = draw_samples(0)
    save(data, {f"{s.part}_{s.name}.png": s.image for s in samples})
    assert "drop-train or drop-test" in fix(work, "--strategy", "redraw", status=2)
    assert not [path for path in work.root.iterdir() if "out" in path.name]


def test_a_part_is_never_emptied_and_large_losses_are_named(work, data):
    tested = [Sample(20, 0, "test"), Sample(21, 2, "test")]
    samples = [Sample(n, n, "train") for n in range(4)] + [Sample(9, 9, "val"), *tested]
    json_lines(data, samples)
    assert "leave the test part empty" in fix(work, "--strategy", "drop-test", status=2)
    output = fix(work)
    assert "the train part lost 50%" in output
    assert "the train part is left with no sample of cat" in output


def test_only_an_untouched_earlier_fix_is_replaced(work, data):
    json_lines(data, draw_samples(0))
    assert "outside the data" in work.command("fix", "data", "--out", "data/new", status=2)
    fix(work, "--strategy", "redraw")
    first = lines_of(work.root / "out/test.jsonl")
    fix(work, "--strategy", "redraw")
    assert lines_of(work.root / "out/test.jsonl") == first
    assert (work.root / "out/.gitignore").read_text() == "/*\n"
    write(work.root / "out/test.jsonl", "edited")
    assert "found test.jsonl" in fix(work, status=2)
    assert lines_of(work.root / "out/test.jsonl") == ["edited"]


def test_a_link_that_only_the_second_audit_finds_is_corrected_too(work, data):
    json_lines(data, draw_samples(0))
    outcome = audit_of(data)
    manifest = outcome.manifest
    samples = manifest.samples.assign(group=manifest.samples.sample_id)
    blind = replace(outcome, manifest=replace(manifest, samples=samples, links=manifest.links[:0]))
    plan = plan_fix(blind)
    assert plan.changes.empty
    result = write_fix(blind, plan, work.root / "out")
    assert result.n_rounds == 2
    assert result.plan.parts == plan_fix(outcome).parts


def test_several_tables_are_each_divided_and_none_is_overlooked_later(work, data):
    for position, shop in enumerate("abcd"):
        own = (Sample(n, n, "") for n in range(20 * position, 20 * position + 20))
        write(data / f"{shop}.csv", "text,label\n" + "".join(f"{s.text},{s.label}\n" for s in own))
    assert follow_next_step(work, fix(work, "--part", "none"))["leaked"]["of"] == 16
    written = [line for path in work.root.glob("out/c-*.csv") for line in lines_of(path)[1:]]
    assert sorted(written) == sorted(lines_of(data / "c.csv")[1:])
    assert "[rival-splits]" in work.command("audit", "out", status=2)


def test_a_moved_row_keeps_its_address_and_is_not_lost_to_a_row_that_cites_it(work, data):
    samples = [Sample(n, n, "train" if n < 14 else "test") for n in range(20)]
    save(data, {f"{s.part}/{s.name}.png": s.image for s in samples})
    for part in ("train", "test"):
        # The first three training pictures were made from one that is tested on.
        rows = (
            f"{part}/{s.name}.png,{s.label},https://example.invalid/"
            f"{'test/014' if s.number < 3 else f'{part}/{s.name}'}.png\n"
            for s in of(samples, part)
        )
        write(data / f"{part}.csv", "file,label,made_from\n" + "".join(rows))
    assert "from test to train" in fix(work, "--strategy", "redraw", "--group", "made_from")
    before, after = (
        pd.concat(read_csv(folder / f"{part}.csv") for part in ("train", "test"))
        for folder in (data, work.root / "out")
    )
    assert sorted(after.made_from) == sorted(before.made_from)
    assert all((work.root / "out" / name).is_file() for name in after.file)


def test_a_counter_that_has_lost_its_start_is_not_taken_for_an_id(work, data):
    # The first three training pictures repeat those that are tested on.
    sources = {"train": range(16), "val": range(20, 30), "test": [*range(30, 37), 0, 1, 2]}
    placed = [(source, part) for part, own in sources.items() for source in own]
    read = coco(data, [Sample(number, *place) for number, place in enumerate(placed)])
    output = fix(work)
    assert [len(read(work.root / "out", part)) for part in PARTS] == [13, 10, 10]
    assert follow_next_step(work, output)["verdict"] == "clear"


@pytest.mark.parametrize("column", ["", "id", "image_id", "nr"])
def test_a_table_may_number_its_own_rows(work, data, column):
    for part, sources in {"train": range(30), "test": [*range(30, 45), 0, 1, 2]}.items():
        own = enumerate(Sample(0, source, part) for source in sources)
        rows = "".join(f"{number},{s.text},{s.label}\n" for number, s in own)
        write(data / f"{part}.csv", f"{column},text,label\n{rows}")
    output = fix(work, *(["--not-group", column] if column == "image_id" else []))
    assert "train 27 (was 30)" in output
    assert follow_next_step(work, output)["verdict"] == "clear"


def write_features_and_classes(folder, parts, header):
    rng = random.Random(0)
    rows = [f"{n / 7:.4f},{rng.random():.4f},{rng.random():.4f},{n % 2}" for n in range(60)]
    for part, numbers in parts.items():
        write(folder / f"X{part}.csv", "\n".join(["a,b,c,d", *(rows[n] for n in numbers)]))
        write(folder / f"y{part}.csv", "\n".join([*header, *("xyz"[n % 3] for n in numbers)]))


@pytest.mark.parametrize("header", [[], ["label"]])
@pytest.mark.parametrize("strategy", ["drop-train", "drop-test", "redraw", "no split"])
def test_classes_in_a_file_of_their_own_stay_in_step(work, strategy, header):
    if strategy == "no split":
        parts, options = {"": range(60)}, []
    else:
        parts, options = (
            {"_train": range(45), "_test": [3, 9, *range(45, 60)]},
            ["--strategy", strategy],
        )
    write_features_and_classes(work.root / "data", parts, header)
    work.command("fix", "data", "--out", "fixed", *options)
    features = sorted((work.root / "fixed").glob("X*.csv"))
    assert len(features) > 1
    for path in features:
        classes = path.with_name(f"y{path.name[1:]}").read_text().split()
        assert classes == [*header, *("xyz"[round(a * 7) % 3] for a in pd.read_csv(path).a)]


def test_an_array_that_would_fall_out_of_step_is_refused(work):
    write_features_and_classes(
        work.root / "data", {"_train": range(45), "_test": range(44, 60)}, []
    )
    (work.root / "data/weights_train.pkl").write_bytes(b"\0")
    assert "out of step" in work.command("fix", "data", "--out", "fixed", status=2)
    assert not (work.root / "fixed").exists()
