"""Downloads are read correctly despite odd names, junk files, links and oversized content."""

import io
import os
import shutil
import stat
import subprocess
import sys
import tarfile
import unicodedata
import zipfile
import zlib
from pathlib import Path

import nibabel
import numpy as np
import pandas as pd
import pytest
from PIL import ExifTags, Image

import foldproof
from foldproof.data.modalities.image.decode import decode
from foldproof.splits.storage import read_split, write_split
from foldproof.utils.csv_files import read_csv
from helpers import draw, grid, picture, save, scene, snapshot, write

NAMES = ["a b (1).JPG", "[x] 猫.Png", "café.jpeg", "1.jpg", "1.png", "$(touch x); `y` & 'z'.png"]
JUNK = ["__MACOSX/cat/._1.jpg", "cat/._1.jpg", ".DS_Store", "cat/Thumbs.db"]
JUNK += [".ipynb_checkpoints/1-checkpoint.png", "cat/.ipynb_checkpoints/2.png"]


@pytest.fixture
def download(tmp_path):
    root = tmp_path / "my $data; (2)" / "wrapper"
    draw(root, *(f"{label}/{name}" for label in ("cat", "no") for name in NAMES))
    for name in JUNK:
        write(root / name, "junk")
    return root


def add_and_list_samples(work, *paths, name="set"):
    """Add a dataset of class folders, build its manifest, and return its samples."""
    work.command("add", name, "--recipe", "class-folders", "--from", *paths)
    for stage in ("convert", "manifest"):
        work.command("stage", stage, name)
    samples = read_csv(work.root / f"data/manifests/{name}/samples.csv")
    return samples[["sample_id", "class_id", "sha", "err"]]


def as_zip(root, name_of=str):
    path = root.parent.with_name("DOWNLOAD.ZIP")
    with zipfile.ZipFile(path, "w") as archive:
        for file in sorted(filter(Path.is_file, root.rglob("*"))):
            archive.writestr(name_of(file.relative_to(root.parent).as_posix()), file.read_bytes())
    return path


def zip_from_macos(root):
    """Zip with decomposed accents, in UTF-8 that the archive does not declare."""
    path = as_zip(root, lambda name: unicodedata.normalize("NFD", name))
    data = path.read_bytes()
    # Clear the UTF-8 flag in the local and the central headers.
    for header in (b"PK\x03\x04\x14\x00", b"PK\x01\x02\x14\x03\x14\x00"):
        data = data.replace(header + b"\x00\x08", header + b"\x00\x00")
    assert data != path.read_bytes()
    path.write_bytes(data)
    return path


def with_links(root):
    elsewhere = (root / "cat").rename(root.parent.with_name("cats"))
    (root / "cat").symlink_to(elsewhere)
    (root / "no/loop").symlink_to(root)
    (root / "no/gone.png").symlink_to("nowhere")
    (root / "no/itself.png").symlink_to("itself.png")
    return root


def with_dvcignore(root):
    return write(root / ".dvcignore", "*.png").parent


def read_only(root):
    for path in (root, *root.rglob("*")):
        path.chmod(path.stat().st_mode & ~(stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH))
    return root


@pytest.mark.parametrize(
    "ship",
    [
        lambda root: root.parent,
        as_zip,
        lambda root: as_zip(root, lambda name: name.replace("/", "\\")),
        zip_from_macos,
        lambda root: shutil.make_archive(root.parent.with_name("all"), "gztar", root.parent),
        with_links,
        with_dvcignore,
        read_only,
    ],
)
def test_a_download_reads_alike_however_it_was_shipped(work, download, ship):
    clean = add_and_list_samples(work, download, name="clean")
    expected_ids = [f"{label}/{name}" for label in ("cat", "no") for name in NAMES]
    assert sorted(clean.sample_id) == sorted(expected_ids)
    assert set(clean.err) == {""} and set(clean.class_id) == {"0", "1"}
    path = ship(download)
    before = snapshot(download)
    assert add_and_list_samples(work, path).equals(clean) and snapshot(download) == before
    assert not (work.raw / ".dvcignore").exists() and not (work.root / "x").exists()


def test_data_that_has_moved_is_named_and_can_be_linked_again(work, download):
    before = add_and_list_samples(work, download)
    moved = download.rename(download.with_name("moved"))
    assert "foldproof add" in work.command("stage", "convert", "set", status=2)
    assert add_and_list_samples(work, moved).equals(before)


def test_a_class_called_no_stays_text_in_params(work, download):
    work.command(
        "add", "set", "--recipe", "class-folders", "--from", download, "--set", "classes=[no, cat]"
    )
    assert "2 classes: no, cat" in work.command("stage", "convert", "set")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("data.rar", b"Rar!", "Unpack it"),
        ("data.zip", b"<html>Sign in</html>", "Download it again"),
        ("data.tar.gz", b"\x1f\x8b\x08\x00" + bytes(40), "Download it again"),
    ],
)
def test_an_unreadable_archive_names_the_cause(work, tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    output = work.command(
        "add", "set", "--recipe", "class-folders", "--from", tmp_path / name, status=2
    )
    assert name in output and cause in output and not work.raw.exists()


@pytest.mark.parametrize(
    ("mode", "file_format"),
    [("RGB", "PNG"), ("CMYK", "JPEG"), ("P", "GIF"), ("RGBA", "WEBP"), ("CMYK", "TIFF")],
)
def test_every_mode_gives_the_same_picture_whatever_its_name(mode, file_format):
    image = scene(0)
    stored = image.quantize() if mode == "P" else image.convert(mode)
    buffer = io.BytesIO()
    stored.save(buffer, file_format, quality=95)
    assert np.abs(np.asarray(decode(buffer.getvalue()).rgb, float) - image).mean() < 12


def run_with_memory_cap(folder, *arguments):
    """Run foldproof in 1.5 GB of address space, of which the libraries take most."""
    cap = "import resource; resource.setrlimit(resource.RLIMIT_AS, (1500 << 20,) * 2)"
    command = [sys.executable, "-c", f"{cap}; from foldproof.cli.main import main; main()"]
    environment = os.environ | {
        "MALLOC_ARENA_MAX": "1",
        "OPENBLAS_NUM_THREADS": "1",
        "LOKY_MAX_CPU_COUNT": "1",
    }
    process = subprocess.run(
        [*command, *map(str, arguments)],
        cwd=folder,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert "Traceback" not in process.stderr and "Out of memory" not in process.stderr, (
        process.stderr
    )
    return process.stdout + process.stderr


def test_oversized_files_are_refused_before_they_fill_memory(work, tmp_path):
    draw(tmp_path / "pictures", "cat/1.png", "dog/1.png")
    data = bytearray((tmp_path / "pictures/cat/1.png").read_bytes())
    for name, side in (("large", 12_000), ("vast", 60_000)):
        # Overwrite the width and height in the PNG's header, and then its checksum.
        data[16:24] = side.to_bytes(4) * 2
        data[29:33] = zlib.crc32(data[12:29]).to_bytes(4)
        (tmp_path / f"pictures/cat/{name}.png").write_bytes(data)
    assert "[broken-file] 2 files" in run_with_memory_cap(tmp_path, "audit", "pictures")
    samples_csv = tmp_path / "foldproof-audit/samples.csv"
    assert samples_csv.read_text().count("larger than the limit") == 2

    header = nibabel.Nifti1Header()
    header.set_data_shape((3000, 3000, 3000))
    (tmp_path / "scans").mkdir()
    (tmp_path / "scans/vast.nii").write_bytes(header.binaryblock + bytes(100))
    nibabel.save(nibabel.Nifti1Image(np.ones((2, 2, 2)), np.eye(4)), tmp_path / "scans/small.nii")
    run_with_memory_cap(tmp_path, "audit", "scans")
    assert "larger than the limit" in samples_csv.read_text()

    member = tarfile.TarInfo("cat/1.png")
    member.size = 5 * 2**30
    (tmp_path / "bomb.tar").write_bytes(member.tobuf() + bytes(2048))
    output = run_with_memory_cap(
        work.root, "add", "set", "--recipe", "class-folders", "--from", tmp_path / "bomb.tar"
    )
    assert "expected at most" in output and not work.raw.exists()


def test_formulas_and_markup_stay_text_all_the_way_to_a_score(work):
    ids = [
        "=1+1",
        "+SUM(A1)",
        "@x",
        "-2",
        "'q",
        "007",
        "NA",
        "1e5",
        "<b>x</b>",
        "../../up",
        'a"b',
        "a,b",
    ]
    classes = ["=cmd|' /C calc'!A0", "<script>alert(1)</script>"]
    table = pd.DataFrame(
        {"id": ids, "text": [f"<i>{n}</i> =x" for n in range(12)], "class": classes * 6}
    )
    write(work.raw / "rows.csv", table.to_csv(index=False))
    work.dataset = {"sources": [{"layout": "table"}]}
    work.split = {"protocol": "k-fold", "folds": 2}
    work.run("check")
    for export_format in ("csv", "folders"):
        work.command("export", "set", "--format", export_format, "--out", f"out/{export_format}")
    assert len(list((work.root / "out/folders").rglob("*.txt"))) == 24
    exported = pd.read_csv("out/csv/samples.csv", dtype=str, na_filter=False)
    test_rows = exported[exported.split == "test"]
    predictions = pd.DataFrame(
        {"sample_id": test_rows.sample_id, "predicted": test_rows.class_name}
    )
    predictions.to_csv("mine.csv", index=False)
    assert foldproof.load("set").score("mine.csv", "mine")["headline"]["value"] == 1

    for path in (
        *work.root.glob("metrics/**/*.csv"),
        *work.root.glob("data/manifests/*/*.csv"),
        work.root / "out/csv/samples.csv",
    ):
        cells = pd.read_csv(path, dtype=str, na_filter=False, header=None).stack()
        assert not cells.str.match(r"[=@]|[+-]\D").any(), path
    for page in ((work.root / "metrics/set/results/mine/report.html").read_text(), work.card):
        assert "<script>" not in page and "<i>" not in page and "script" in page


def test_no_stored_name_leads_a_write_outside_its_folder(work):
    draw(work.raw, *grid())
    work.run("check")
    path = work.root / "data/splits/set/v1.json"
    split = read_split(path)
    split.folds["../../raw/set/a"] = split.folds.pop("a")
    del split.fingerprint
    write_split(path, split)
    assert "folds that can name a folder" in work.command("stage", "check", "set", status=1)


def test_a_mask_stays_on_its_image_under_exif_and_odd_names(work):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6  # a quarter turn
    (work.raw / "images").mkdir(parents=True)
    mask = np.zeros((40, 48), bool)
    mask[:10, :20] = True
    dark_picture = np.asarray(picture(0, size=(48, 40))) // 4
    white_under_mask = np.where(mask[..., None], 255, dark_picture).astype(np.uint8)
    Image.fromarray(white_under_mask).save(work.raw / "images/é (1).PNG", exif=exif)
    save(work.raw, {unicodedata.normalize("NFD", "masks/é (1).png"): Image.fromarray(mask)})
    work.use_masks()
    work.run("manifest")
    upright = np.asarray(decode((work.raw / "images/é (1).PNG").read_bytes()).rgb)
    assert np.array_equal(work.mask("é (1)"), upright[..., 0] == 255)
