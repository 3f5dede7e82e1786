"""DICOM is decoded as the standard says, grouped by its headers, and keeps its ids to itself."""

import base64
import io
import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import nibabel
import numpy as np
import pydicom
import pytest
from PIL import Image
from pydicom import Dataset, pixels, uid

import foldproof
from foldproof.data.modalities.dicom.geometry import read_slices, stack_slices
from foldproof.data.modalities.dicom.headers import read_headers
from foldproof.data.modalities.dicom.pixels import Frames
from foldproof.data.modalities.image.decode import decode
from foldproof.utils.csv_files import read_csv
from foldproof.utils.errors import UnreadableError
from helpers import add_and_run, picture, scene, snapshot, write

pytestmark = pytest.mark.filterwarnings("ignore:::pydicom")
SAMPLES = Path(pydicom.__file__).parent / "data/test_files"
STATUS = {"leaks": 1, "undecided": 2, "clear": 0, "no-split": 0}
HEADERS_ONLY = ("--set", "links.near=false", "links.sequences=false")
# Every identifying value of `elements` holds one of these.
SECRETS = re.compile(rb"MRN77|Secretan|1\.2\.999\.|195[01]0[1-9]17|20190[1-9]23", re.IGNORECASE)


def encode(values, **elements):
    dataset = Dataset()
    dataset.SOPClassUID = uid.MRImageStorage
    dataset.ImageType = ["ORIGINAL", "PRIMARY"]
    dataset.set_pixel_data(values, "MONOCHROME2", 8 * values.itemsize, generate_instance_uid=False)
    dataset.SOPInstanceUID = "1.2.999.0"
    dataset.update(elements)
    buffer = io.BytesIO()
    dataset.save_as(buffer, enforce_file_format=True)
    return buffer.getvalue()


def elements(person, visit, number):
    return {
        "PatientID": f"MRN77{person:03}",
        "PatientName": f"Secretan^{'ABCDEFGHIJKLMNOP'[person]}",
        "PatientBirthDate": f"195{person // 9}0{person % 9 + 1}17",
        "StudyDate": f"20190{visit + 1}23",
        "StudyInstanceUID": f"1.2.999.{person}.{visit}",
        "SeriesInstanceUID": f"1.2.999.{person}.{visit}.1",
        "SOPInstanceUID": f"1.2.999.{person}.{visit}.1.{number}",
        "InstanceNumber": number,
        "InstitutionName": ["North", "South"][person % 2],
        "ImagePositionPatient": [0, 0, 3 * number],
    }


def put(path, data):
    write(path, "").write_bytes(data)


def draw_clinic(root, folder, changes=lambda person: {}, people=6, suffix=".dcm"):
    """Two visits of each person, with two slices each. `folder` places a person's visit."""
    for count, (person, visit, number) in enumerate(np.ndindex(people, 2, 2)):
        values = np.array(picture((person, visit, number)).convert("L"), np.uint16) * 9
        data = encode(values, **elements(person, visit, number) | changes(person))
        put(root / folder(person, visit) / f"{count * 37 % 101}{suffix}", data)


def by_visit(person, visit):
    return ["train", "test"][visit]


def by_person(person, visit):
    return "train" if person < 4 else "test"


def audit(work, verdict, *options):
    output = work.command("audit", "data", *options, status=STATUS[verdict])
    found = json.loads((work.root / "foldproof-audit/findings.json").read_text())
    assert found["verdict"] == verdict, output
    return output, read_csv(work.root / "foldproof-audit/samples.csv")


def shown(data):
    return np.asarray(decode(data).rgb).astype(int)


def grey(values, **elements):
    return shown(encode(np.array([values], np.int16), **elements))[0, :, 0].tolist()


@pytest.mark.parametrize(
    ("original", "others"),
    [
        ("MR_small", ["_RLE", "_bigendian", "_implicit", "_jp2klossless", "_jpeg_ls_lossless"]),
        ("SC_rgb_rle", ["_16bit", "_32bit"]),
        ("rtdose", ["_rle"]),
    ],
)
def test_every_lossless_syntax_of_pydicoms_samples_gives_one_picture(original, others):
    expected = shown((SAMPLES / f"{original}.dcm").read_bytes())
    assert expected.std() > 20
    for ending in others:
        assert (shown((SAMPLES / f"{original}{ending}.dcm").read_bytes()) == expected).all()


def test_all_of_pydicoms_samples_are_decoded_if_pydicom_decodes_them():
    n_decoded = 0
    for path in sorted(SAMPLES.glob("*.dcm")):
        dataset = pydicom.dcmread(path, force=True)
        try:
            values = dataset.pixel_array
        except Exception:
            with pytest.raises(UnreadableError):
                decode(path.read_bytes())
            continue
        frames = np.array(list(Frames(path.read_bytes())))
        if dataset.PhotometricInterpretation == "PALETTE COLOR":
            values = pixels.apply_color_lut(values, dataset)
        elif "WindowCenter" in dataset and dataset.SamplesPerPixel == 1:
            values = pixels.apply_voi_lut(pixels.apply_modality_lut(values, dataset), dataset)
        assert np.corrcoef(frames.ravel(), values.ravel())[0, 1] > 0.99, path.name
        n_decoded += 1
    assert n_decoded > 50


def test_headers_are_read_as_pydicom_reads_them():
    paths = [str(path.relative_to(SAMPLES)) for path in SAMPLES.rglob("*") if path.is_file()]
    headers = read_headers(SAMPLES, paths)
    assert len(headers) > 140
    for path, header in headers.items():
        dataset = pydicom.dcmread(SAMPLES / path, force=True, stop_before_pixels=True)
        names = ("PatientID", "SeriesInstanceUID", "StudyDate", "Columns")
        found = (header.patient_id, header.series_uid, header.study_date, header.width)
        assert [dataset.get(name) or "" for name in names] == [own or "" for own in found], path


def test_rescale_windows_and_inversion_follow_the_standard():
    rescale = {"RescaleSlope": 2, "RescaleIntercept": -1000}
    window = {"WindowCenter": [40.5, 900], "WindowWidth": [401, 10], **rescale}
    stored = [0, 420, 470, 620, 2000]
    assert grey(stored, **window) == [0, 0, 64, 255, 255]
    assert grey(stored, **window, PhotometricInterpretation="MONOCHROME1") == [255, 255, 191, 0, 0]
    assert grey([0, 1, 2], WindowCenter=1, WindowWidth=4, VOILUTFunction="LINEAR_EXACT")[0] == 64
    assert grey([0, 10], WindowCenter=0, WindowWidth=40, VOILUTFunction="SIGMOID") == [128, 186]
    assert grey([-50, 0, 150]) == [0, 64, 255]
    table = Dataset()
    table.add_new("LUTDescriptor", "US", [3, 10, 8])
    table.add_new("LUTData", "US", [7, 200, 90])
    assert grey([0, 505, 506, 900], VOILUTSequence=[table], **rescale) == [7, 7, 90, 90]


def test_each_frame_of_an_enhanced_file_has_its_own_rescale_and_position():
    groups = []
    for height, intercept in ((4, 100), (0, 200), (2, 300)):
        group, place, rescale = Dataset(), Dataset(), Dataset()
        place.ImagePositionPatient = [0, 0, height]
        rescale.update({"RescaleSlope": 1, "RescaleIntercept": intercept})
        group.PlanePositionSequence, group.PixelValueTransformationSequence = [place], [rescale]
        groups.append(group)
    data = encode(np.zeros((3, 4, 5), np.uint16), PerFrameFunctionalGroupsSequence=groups)
    volume = stack_slices(read_slices(Frames(data)))
    assert volume.voxels[0, 0].tolist() == [200, 300, 100]
    assert volume.spacing.tolist() == [1, 1, 2]
    assert decode(data).n_pages == 3


@pytest.mark.parametrize(
    ("heights", "reason"), [((0, 1, 3, 4), "unevenly spaced"), ((0, 1, 1, 2), "repeated")]
)
def test_a_series_with_a_gap_or_a_repeat_is_no_volume(heights, reason):
    files = [encode(np.ones((4, 4), np.uint8), ImagePositionPatient=[0, 0, z]) for z in heights]
    with pytest.raises(UnreadableError, match=reason):
        stack_slices([each for data in files for each in read_slices(Frames(data))])


@pytest.mark.parametrize("options", [(), HEADERS_ONLY])
def test_huge_and_damaged_files_get_a_row_and_a_question(work, options):
    draw_clinic(work.root / "data", by_person)
    tiny = np.ones((4, 4), np.uint8)
    put(work.root / "data/test/wide.dcm", encode(tiny, Rows=60000, Columns=60000))
    put(work.root / "data/test/long.dcm", encode(tiny, NumberOfFrames=10**8))
    put(work.root / "data/test/cut.dcm", encode(tiny, **elements(0, 0, 9))[:400])
    output, samples = audit(work, "undecided", *options)
    errors = samples.set_index("rel_path").err
    assert "100,000,000 pixels" in errors["test/wide.dcm"]
    assert "1,000,000,000 pixels" in errors["test/long.dcm"]
    assert errors["test/cut.dcm"] and "unread-file" in output


@pytest.mark.parametrize("suffix", [".dcm", "", ".7.3", ".png"])
def test_patients_group_with_nothing_declared_and_no_id_gets_out(work, suffix):
    draw_clinic(work.root / "data", by_visit, suffix=suffix)
    put(work.root / "data/train/DICOMDIR", (SAMPLES / "dicomdirtests/DICOMDIR").read_bytes())
    output, samples = audit(work, "leaks", *(HEADERS_ONLY if suffix else ()))
    assert samples.group.value_counts().tolist() == [4] * 6
    assert "unread-file" not in output
    for content in (output.encode(), *snapshot(work.root / "foldproof-audit").values()):
        assert not SECRETS.search(content)


def test_a_name_is_no_function_of_the_id_and_needs_no_secret(work):
    def names(folder=by_visit):
        shutil.rmtree(work.root / "data", ignore_errors=True)
        draw_clinic(work.root / "data", folder)
        return set(audit(work, "leaks", *HEADERS_ONLY)[1]["id:dicom_patient"])

    first = names()
    assert names(lambda person, visit: f"{by_visit(person, visit)}/elsewhere") == first
    # The same ids with other pixels give other names, so trying every id finds none of them.
    for path in (work.root / "data").rglob("*.dcm"):
        path.write_bytes(path.read_bytes()[:-1] + b"\xff")
    assert first.isdisjoint(audit(work, "leaks", *HEADERS_ONLY)[1]["id:dicom_patient"])


NAMELESS = {"PatientName": "", "PatientBirthDate": ""}
ANONYMISERS = {
    "blank": lambda person: {"PatientID": "", **NAMELESS},
    "one for all": lambda person: {"PatientID": "4711", **NAMELESS, "PatientName": "Doe^Jo"},
    "one for a site": lambda person: {"PatientID": "ANONYMOUS", **NAMELESS} if person > 3 else {},
    "two birthdays": lambda person: {"PatientID": f"S{person // 2}", "PatientName": ""},
}


@pytest.mark.parametrize("name", ANONYMISERS)
def test_lost_ids_neither_merge_the_set_nor_give_clear(work, name):
    draw_clinic(work.root / "data", by_person, ANONYMISERS[name])
    output, samples = audit(work, "undecided", *HEADERS_ONLY)
    assert "[unknown-patient]" in output
    assert samples.group.value_counts().max() <= 4 and samples.group.nunique() <= 12
    *_, answer = re.findall(r"^    .*?: (--.*)$", output, re.M)
    audit(work, "clear", *shlex.split(answer), *HEADERS_ONLY)


def test_names_studies_and_tables_stand_in_for_a_lost_id(work):
    draw_clinic(work.root / "data", by_visit, lambda person: {"PatientID": "1"})
    assert audit(work, "leaks", *HEADERS_ONLY)[1].group.nunique() == 6

    shutil.rmtree(work.root / "data")
    one_uid = {"StudyInstanceUID": "1.2.3", "PatientID": "", **NAMELESS}
    draw_clinic(work.root / "data", by_person, lambda person: one_uid)
    samples = audit(work, "undecided", *HEADERS_ONLY)[1]
    assert samples.group.nunique() == 12

    people = "K" + samples.split + samples.group.factorize()[0].astype(str)
    table = samples.assign(patient_id=people)[["rel_path", "patient_id"]]
    table.to_csv(work.root / "data/people.csv", index=False)
    audit(work, "clear", *HEADERS_ONLY)
    audit(work, "leaks", "--group", "dicom_site", *HEADERS_ONLY)


def test_a_picture_under_another_id_is_found_and_text_in_it_cannot_be_read(work):
    draw_clinic(work.root / "data", by_person)
    values = np.array(scene(1).convert("L"))
    # Stripes as fine as the strokes of a caption.
    values[:24] = np.arange(160) // 2 % 2 * 255

    def detail(**others):
        for part, person in (("train", 0), ("test", 5)):
            data = encode(values, **elements(person, 0, 7), **others)
            put(work.root / f"data/{part}/copy.dcm", data)
        assert "near-copy-across-parts" in audit(work, "leaks")[0]
        folder = work.root / "foldproof-audit"
        embedded = re.findall(r'image/jpeg;base64,([^"]+)', (folder / "report.html").read_text())
        files = [*map(io.BytesIO, map(base64.b64decode, embedded)), *folder.rglob("*.jpg")]
        rows = [np.array(Image.open(file).convert("L"), int)[8] for file in files]
        return max(np.abs(np.diff(row)).mean() for row in rows)

    assert detail() > 60
    assert detail(BurnedInAnnotation="YES") < 20
    assert detail(SOPClassUID=uid.UltrasoundImageStorage, BurnedInAnnotation="NO") < 20


@pytest.mark.parametrize("options", [(), ("--set", "input=dicom-series")])
def test_fix_moves_whole_patients(work, options):
    draw_clinic(work.root / "data", by_visit, people=10)
    before = sorted(snapshot(work.root / "data").values())
    work.command("fix", "data", "--out", "fixed", "--strategy", "redraw", *options)
    shutil.rmtree(work.root / "data")
    (work.root / "fixed").rename(work.root / "data")
    assert sorted(path.read_bytes() for path in work.root.glob("data/*/*.dcm")) == before
    audit(work, "clear", *HEADERS_ONLY)


def test_a_folder_is_added_trained_on_and_scored(work):
    draw_clinic(
        work.root.parent / "scans", lambda person, _: ["ill", "well"][person % 2], people=12
    )
    output = add_and_run(work, work.root.parent / "scans")
    assert "accuracy" in (work.root / "metrics/set.json").read_text()
    assert foldproof.load("set").folds[0].dataset("test")[0]["input"].shape == (3, 48, 48)
    assert work.table().group.nunique() == 12
    written = {path: data for path, data in snapshot(work.root).items() if "/raw/" not in path}
    assert not [path for path, data in written.items() if SECRETS.search(data)]
    assert not SECRETS.search(output.encode())


def test_two_sources_agree_on_a_patient_and_a_site_can_be_the_domain(work):
    draw_clinic(work.raw, by_visit)
    shared = {"input": "dicom", "domain": "{dicom_site}", "class": "{dicom_year}"}
    work.dataset = {"sources": [{"files": f"{part}/*", **shared} for part in ("train", "test")]}
    work.run("manifest")
    assert work.table().group.nunique() == 6
    assert set(work.table().domain_id) == {"North", "South"}


def test_a_series_is_a_volume_in_the_order_of_its_positions_with_its_mask(work):
    # Sagittal slices, whose names and numbers say nothing about their order.
    plane = {"ImageOrientationPatient": [0, 1, 0, 0, 0, -1], "PixelSpacing": [0.5, 2]}
    affine = np.array([[0, 0, 3, 0], [-2, 0, 0, 0], [0, -0.5, 0, 0], [0, 0, 0, 1]])
    scans = np.random.default_rng(0).integers(0, 900, (6, 7, 6, 5)).astype(np.int16)
    for person, scan in enumerate(scans):
        for number, step in enumerate([3, 0, 4, 1, 2]):
            place = {"ImagePositionPatient": [-3 * step, 0, 0], **plane}
            data = encode(scan[..., step].T.copy(), **elements(person, 0, number) | place)
            put(work.raw / f"scans/c{person}/{number}", data)
        mask = nibabel.Nifti1Image((scan > 450).astype(np.uint8), affine)
        nibabel.save(nibabel.as_closest_canonical(mask), write(work.raw / f"c{person}.nii", ""))
    source = {"files": "scans/{id}/*", "masks": "{id}.nii", "input": "dicom-series"}
    work.dataset, work.task = {"sources": [source]}, "volume-segmentation"
    work.split = {"version": "v1", "protocol": "holdout"}
    work.run()
    assert work.table().spacing.tolist() == ["2 0.5 3"] * 6
    item = foldproof.load("set").folds[0].dataset("test")[0]
    scan = scans[int(item["sample_id"][1])]
    assert (np.asarray(item["input"])[0] == scan).all()
    assert (np.asarray(item["target"]) == (scan > 450)).all()


def test_a_source_without_input_still_loads_paths(work):
    draw_clinic(work.raw, lambda person, _: f"{person % 2}/p{person}")
    work.dataset = {"sources": [{"files": "{class}/{patient}/*.dcm"}]}
    work.run("manifest")
    assert work.json("data/manifests/set/manifest.json")["medium"] == "file"


def test_an_audit_of_pictures_imports_no_reader_of_other_files(tmp_path):
    for number in range(3):
        picture(number).save(write(tmp_path / f"data/{number}.png", ""))
    script = (
        "import sys; from foldproof.cli.main import run; "
        f"run(['audit', 'data', *{HEADERS_ONLY}]); print({{'pydicom', 'av'}} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert done.stdout.endswith(b"set()\n"), done
