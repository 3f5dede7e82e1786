"""Images, masks and sounds inside Parquet, as the Hugging Face hub ships them."""

import io
import json

import numpy as np
import pyarrow as pa
import pytest
import soundfile
from PIL import Image
from pyarrow import parquet

import foldproof
from foldproof.data.readers.parquet import describe_columns, stream_files
from foldproof.data.readers.tables import read_table
from foldproof.utils.csv_files import read_csv
from helpers import TINY, film, lesion, picture, scene


def encode(image, image_format="PNG"):
    buffer = io.BytesIO()
    image.save(buffer, image_format)
    return buffer.getvalue()


def cell(image, name=None, image_format="PNG"):
    return {"bytes": encode(image, image_format), "path": name}


def shard(path, columns, classes=None, **options):
    table = pa.table(columns)
    features = {
        column: {"names": names, "_type": "ClassLabel"} for column, names in (classes or {}).items()
    }
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    path.parent.mkdir(parents=True, exist_ok=True)
    parquet.write_table(table.replace_schema_metadata(metadata), path, **options)
    return path


@pytest.fixture
def work(work):
    work.dataset = {"sources": [{"layout": "table"}], "links": {"near": False}}
    work.split = {"version": "v1", "protocol": "holdout"}
    return work


def test_shards_are_loaded_and_exported_with_their_own_class_ids(work):
    shards = {"train-00000-of-00002": range(10), "train-00001-of-00002": range(10, 20)}
    for name, numbers in (shards | {"test-00000-of-00001": range(20, 26)}).items():
        columns = {
            "img": [cell(picture(n), f"{n}.png") for n in numbers],
            "kind": [-1 if n == 3 else n % 2 for n in numbers],
        }
        shard(work.raw / f"data/{name}.parquet", columns, {"kind": ["zebra", "ant"]})
    work.split["test"] = "source"
    work.baseline = TINY | {"steps": 2}
    work.run()
    samples = work.table()
    assert work.table("classes").canonical_name.tolist() == ["zebra", "ant"]
    assert samples.file_name[samples.excluded != ""].tolist() == ["3.png"]
    [fold] = foldproof.load("set").folds
    assert sorted(samples.file_name[fold.ids("test")]) == [f"{n}.png" for n in range(20, 26)]
    for item in fold.dataset("test", transform=np.array):
        number = int(samples.file_name[item["sample_id"]].removesuffix(".png"))
        assert np.array_equal(item["input"], picture(number))
        assert item["target"] == number % 2

    work.command("export", "set", "--format", "folders", "--out", "folders")
    exported = {path.read_bytes() for path in work.root.glob("folders/**/test/1_ant/*.png")}
    assert exported == {encode(picture(n)) for n in (21, 23, 25)}
    work.command("export", "set", "--format", "csv", "--out", "csv")
    assert read_csv(work.root / "csv/samples.csv").line.astype(int).between(1, 10).all()


def test_an_audit_finds_and_shows_a_near_copy_in_plain_bytes(work):
    copy = encode(scene(1).resize((120, 120)), "JPEG")
    train = shard(work.raw / "a.parquet", {"jpg": [encode(scene(n)) for n in range(4)]})
    test = shard(work.raw / "b.parquet", {"jpg": [copy, encode(scene(9)), None]})
    work.command("audit", work.raw, "--train", train, "--test", test, "--out", "out", status=1)
    assert read_csv(work.root / "out/links.csv").kind.tolist() == ["near"]
    assert sorted(read_csv(work.root / "out/samples.csv").err) == [*[""] * 6, "empty file"]
    assert (work.root / "out/report.html").read_text().count("data:image/jpeg") >= 2


def test_frames_without_names_are_ordered_by_their_rows(work):
    frames = [cell(frame) for seed in range(2) for frame in film(seed)]
    shard(work.raw / "frames.parquet", {"image": frames})
    work.run("manifest")
    lines, links = work.table().line.astype(int), work.table("links")
    steps = abs(lines[links.a].to_numpy() - lines[links.b].to_numpy())
    assert len(steps) >= 30
    assert set(steps) == {1}


def test_a_second_column_of_pictures_with_few_values_holds_masks(work):
    images, discs = zip(*map(lesion, range(6)), strict=True)
    masks = [cell(Image.fromarray(disc)) for disc in discs]
    masks[4:] = [None, cell(Image.new("L", (5, 5)))]
    shard(work.raw / "all.parquet", {"label": masks, "pixel_values": list(map(cell, images))})
    work.run("manifest")
    samples = work.table().sort_values("line")
    assert samples.excluded.tolist() == [*[""] * 4, "no mask", "mask has another size"]
    assert np.array_equal(work.mask(samples.index[2]), discs[2])


def test_two_columns_of_photographs_need_a_choice(work):
    shard(
        work.raw / "all.parquet", {"a": [cell(picture(0))], "b": [cell(picture(1, size=(50, 50)))]}
    )
    assert "found files in a, b" in work.run("convert", status=2)
    work.dataset["sources"][0]["columns"] = {"path": "b"}
    work.run("manifest")
    assert work.table().width.tolist() == ["50"]


@pytest.mark.parametrize("value", [[cell(picture(0))], {"bytes": b"\xff\0" * 99, "path": "a.mp4"}])
def test_files_that_cannot_be_decoded_are_refused_even_beside_text(work, value):
    shard(work.raw / "all.parquet", {"clip": [value], "text": ["a caption"]})
    assert "one image or sound in each cell of 'clip'" in work.run("convert", status=2)


def test_rows_may_give_only_the_path_of_their_file(work):
    work.raw.mkdir(parents=True)
    picture(1, size=(50, 50)).save(work.raw / "1.png")
    cells = [cell(picture(0)), {"bytes": None, "path": "/home/me/1.png"}]
    shard(work.raw / "all.parquet", {"image": cells})
    work.run("manifest")
    assert work.table().width.tolist() == ["50", "48"]


def test_one_sound_in_two_formats_is_a_copy(work):
    def sound(seed, sound_format):
        buffer = io.BytesIO()
        values = np.random.default_rng(seed).integers(-9000, 9000, 800, dtype=np.int16)
        soundfile.write(buffer, values, 8000, format=sound_format)
        return {"bytes": buffer.getvalue(), "path": None}

    sounds = [sound(0, "WAV"), sound(0, "FLAC"), sound(1, "WAV")]
    shard(work.raw / "all.parquet", {"audio": sounds, "sentence": ["a", "b", "c"]})
    work.run("manifest")
    assert work.table().rate.tolist() == ["8000"] * 3
    assert work.table("links").kind.tolist() == ["exact"]


def test_bytes_are_text_only_where_they_are_no_files(tmp_path):
    columns = {"image": [cell(picture(0), "0.png")], "site": [b"north"], "uuid": [b"\xff\x01"]}
    path = shard(tmp_path / "all.parquet", columns)
    assert read_table(path, {})[0].cells == {"image": "0.png", "site": "north", "uuid": "ff01"}
    assert describe_columns(path).embedded == {"image": "image"}


def test_a_row_group_is_never_held_whole(tmp_path):
    rng = np.random.default_rng(0)
    cells = [rng.bytes(50_000) for _ in range(800)]
    path = shard(tmp_path / "all.parquet", {"data": cells}, write_batch_size=16)
    before = pa.total_allocated_bytes()
    peak = max(pa.total_allocated_bytes() for _ in stream_files(path, "data"))
    assert peak - before < path.stat().st_size / 4
