"""The PASCAL-5i recipes read VOC 2012 and SBD in the layouts in which they are downloaded."""

import numpy as np
import pytest
from PIL import Image
from scipy.io import savemat
from scipy.sparse import csc_array

from foldproof.splits.storage import read_split
from foldproof.utils.csv_files import read_csv
from helpers import picture, save, write

QUICK_SETTINGS = [
    "split.episodes=40",
    "split.shots=[1]",
    "split.validation=0.5",
    "links.near=false",
]


def make_mask(class_id, top_row=255):
    """Return one large object on background, below a row that is void by default."""
    ids = np.zeros((48, 56), np.uint8)
    ids[1:47, 2:52] = class_id
    ids[0] = top_row
    return ids


def save_sbd(path, ids, key="GTcls"):
    """Save a mask as the MATLAB struct that SBD's README describes."""
    boundaries = np.empty((20, 1), object)
    boundaries[:, 0] = [csc_array(ids == n, dtype=float) for n in range(1, 21)]
    fields = {
        "Boundaries": boundaries,
        "Segmentation": ids,
        "CategoriesPresent": np.unique(ids)[1:],
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    savemat(path, {key: fields}, do_compression=True)


def draw_voc(folder, train, val, sbd=()):
    """Write both downloads. `train`, `val` and `sbd` each map image ids to class ids."""
    voc = folder / "VOCdevkit/VOC2012"
    for part, ids in {"train": train, "val": val}.items():
        write(voc / f"ImageSets/Segmentation/{part}.txt", "\n".join(ids) + "\n")
        for image_id, class_id in ids.items():
            mask = Image.frombytes("P", (56, 48), make_mask(class_id).tobytes())
            mask.putpalette(np.random.default_rng(0).integers(0, 256, 768).tolist())
            save(
                voc,
                {
                    f"SegmentationClass/{image_id}.png": mask,
                    f"SegmentationObject/{image_id}.png": mask,
                },
            )
    for image_id in {*train, *val, *sbd, "2012_999999"}:
        save(voc, {f"JPEGImages/{image_id}.jpg": picture(image_id, size=(56, 48))})
    for image_id in sbd:
        save(
            folder / "benchmark_RELEASE/dataset",
            {f"img/{image_id}.jpg": picture(image_id, size=(56, 48))},
        )
        save_sbd(
            folder / f"benchmark_RELEASE/dataset/cls/{image_id}.mat",
            make_mask(sbd[image_id], top_row=0),
        )


def class_by_image(year, count):
    """Return VOC-style image ids, which take the 20 classes in turn."""
    return {f"{year}_{number:06}": number % 20 + 1 for number in range(count)}


TRAIN = class_by_image(2007, 80)
VAL = class_by_image(2008, 60)
SBD_ONLY = class_by_image(2009, 20)


@pytest.fixture(scope="module")
def download(tmp_path_factory):
    folder = tmp_path_factory.mktemp("voc")
    draw_voc(folder, TRAIN, VAL, SBD_ONLY | {"2007_000000": 7, "2008_000000": 7})
    return folder


def add(work, recipe, *paths, status=0):
    overrides = ["baseline.model=none", *QUICK_SETTINGS]
    arguments = ["--recipe", recipe, "--from", *paths, "--set", *overrides]
    return work.command("add", "set", *arguments, status=status)


def run_stages(work, last="evaluate"):
    stages = ["convert", "manifest", "split", "check", "cache", "train", "evaluate"]
    return "".join(
        work.command("stage", stage, "set") for stage in stages[: stages.index(last) + 1]
    )


def test_sbd_adds_only_what_voc_lacks_and_void_is_kept(work, download):
    output = add(work, "pascal5i", download / "VOCdevkit", download / "benchmark_RELEASE")
    assert (
        "fold2 tests diningtable, dog, horse, motorbike, person" in output and "note:" not in output
    )
    run_stages(work)
    samples = work.table()
    assert samples.split.value_counts().to_dict() == {"train": 100, "test": 60}
    assert samples.source[["2007_000000", "2008_000000", "2009_000000"]].tolist() == [
        "voc",
        "voc",
        "sbd",
    ]
    assert np.array_equal(work.mask("2007_000000"), make_mask(1))
    assert np.array_equal(work.mask("2009_000004"), make_mask(5, top_row=0))
    areas = work.table("areas").loc["2007_000002"]
    assert dict(zip(areas.class_id, areas.pixels, strict=True)) == {
        "0": "332",
        "3": "2300",
        "255": "56",
    }
    assert work.metrics["split"]["annotations"] == "sbd;voc"
    assert "ignored-image" not in work.findings
    for fold in work.folds().values():
        assert not set(VAL) & {*fold["train"], *fold["val"]}


def test_leaving_sbd_out_is_said_and_recorded(work, download):
    assert "costs 3 to 5 points" in add(work, "pascal5i", download / "VOCdevkit")
    assert "left_out:\n      - sbd" in (work.root / "params.yaml").read_text()
    run_stages(work)
    assert work.metrics["split"]["annotations"] == "voc"
    paths = download / "VOCdevkit", download / "benchmark_RELEASE"
    assert "Found 160 samples" in work.command(
        "add", "set", "--from", *paths, "--set", "left_out=[]"
    )


def test_sbd_instances_are_refused(work, tmp_path):
    draw_voc(
        tmp_path / "d", class_by_image(2007, 2), class_by_image(2008, 2), class_by_image(2009, 2)
    )
    save_sbd(tmp_path / "d/benchmark_RELEASE/dataset/cls/2009_000001.mat", make_mask(1), "GTinst")
    add(work, "pascal5i", tmp_path / "d")
    assert "found GTinst" in work.command("stage", "convert", "set", status=2)


def test_a_validation_image_that_voc_lacks_is_not_taken_from_sbd(work, tmp_path):
    draw_voc(tmp_path / "d", class_by_image(2007, 2), class_by_image(2008, 2), {"2008_000001": 3})
    (tmp_path / "d/VOCdevkit/VOC2012/JPEGImages/2008_000001.jpg").unlink()
    add(work, "pascal5i", tmp_path / "d")
    run_stages(work, "manifest")
    assert work.table().loc["2008_000001", ["split", "err"]].tolist() == ["test", "file not found"]


def frozen_episodes(work):
    """Return the query's image id and the VOC class id of each test episode of the first fold."""
    fold = read_split(work.root / "data/splits/set/v1.json").folds["fold0"]
    return [
        (fold.test[episode.query], episode.classes[0] + 1)
        for _, _, episode in fold.episodes.of("test")
    ]


def test_hsnet_goes_through_its_lists_in_order_and_may_repeat_a_support(work, download, tmp_path):
    listed = VAL.copy()
    del listed["2008_000001"]
    for part, ids in {"trn": TRAIN, "val": listed}.items():
        lines = (f"{image_id}__{class_id:02}\n" for image_id, class_id in ids.items())
        write(tmp_path / f"pascal/{part}/fold0.txt", "".join(lines))
    assert "trn/fold*.txt" in add(work, "pascal5i-hsnet", download, status=2)
    add(work, "pascal5i-hsnet", download, tmp_path / "pascal")
    run_stages(work)
    pairs = [(image_id, class_id) for image_id, class_id in listed.items() if class_id <= 5]
    assert frozen_episodes(work) == (pairs * 3)[:40]
    assert len(work.folds()["fold0"]["train"] + work.folds()["fold0"]["val"]) == len(TRAIN)
    assert work.metrics["scoring"]["resolution"] == 400


def test_pfenet_takes_images_in_order_and_trains_on_its_list(work, download, tmp_path):
    lines = (
        f"JPEGImages/{image_id}.jpg SegmentationClassAug/{image_id}.png\n"
        for image_id in [*TRAIN, "2009_000007"]
    )
    write(tmp_path / "pascal/voc_sbd_merge_noduplicate.txt", "".join(lines))
    add(work, "pascal5i-pfenet", download, tmp_path / "pascal")
    run_stages(work)
    pairs = [(image_id, class_id) for image_id, class_id in VAL.items() if class_id <= 5]
    assert frozen_episodes(work)[:15] == pairs
    fold = work.folds()["fold0"]
    assert {*fold["train"], *fold["val"]} == {*TRAIN, "2009_000007"}


def test_the_complete_lists_give_10582_and_1449(work, real_data, tmp_path):
    lists = {
        path.stem: path.read_text().split() for path in (real_data / "voc2012/lists").glob("*.txt")
    }
    voc = tmp_path / "d/VOC2012"
    sbd = tmp_path / "d/dataset"
    names = [
        f"{sbd}/img/{image_id}.jpg {sbd}/cls/{image_id}.mat"
        for image_id in lists["sbd_train"] + lists["sbd_val"]
    ]
    for part in ("train", "val"):
        ids = lists[f"voc2012_seg_{part}"]
        write(voc / f"ImageSets/Segmentation/{part}.txt", "\n".join(ids))
        names += [
            f"{voc}/JPEGImages/{image_id}.jpg {voc}/SegmentationClass/{image_id}.png"
            for image_id in ids
        ]
    for name in " ".join(names).split():
        write(tmp_path / name, "")
    add(work, "pascal5i", tmp_path / "d")
    run_stages(work, "manifest")
    samples = read_csv(work.root / "data/manifests/set/samples.csv")
    assert set(samples.sample_id[samples.split == "train"]) == set(lists["trainaug"])
    assert samples.split.value_counts().to_dict() == {"train": 10_582, "test": 1_449}


def test_real_masks_keep_their_void(work, real_data):
    source = {"images": "{id}.jpg", "masks": "{id}.png", "mask_values": "ids"}
    work.raw.parent.mkdir(parents=True)
    work.raw.symlink_to(real_data / "voc2012/original_masks")
    work.dataset = {"sources": [source], "classes": list(map(str, range(21)))}
    work.run("manifest")
    for image_id in ("2007_000033", "2007_000129"):
        raw = np.asarray(Image.open(work.raw / f"{image_id}.png"))
        assert np.array_equal(work.mask(image_id), raw) and 255 in raw
