"""Whatever is done to a good file, its reader gives a result or a message, and never a crash."""

import io
import json
import re
from contextlib import suppress

import nibabel
import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

from foldproof.data.annotations.boxes.coco import coco_boxes
from foldproof.data.annotations.boxes.table import BoxConvention, read_box_table
from foldproof.data.annotations.boxes.voc import read_voc
from foldproof.data.annotations.boxes.yolo import read_names, read_yolo
from foldproof.data.annotations.masks.raw_mask import read_raw_mask
from foldproof.data.annotations.masks.shapes import Shapes, painted
from foldproof.data.layouts.patterns import Pattern
from foldproof.data.modalities.image.decode import decode
from foldproof.data.modalities.signal.recordings import read_recording
from foldproof.data.modalities.volume.nifti import read_volume
from foldproof.data.readers.coco import read_coco
from foldproof.data.readers.colours import read_colours
from foldproof.data.readers.ids import IdFinder
from foldproof.data.readers.lists import read_list
from foldproof.data.readers.tables import read_table
from foldproof.project.params import Params
from foldproof.splits.storage import read_split
from foldproof.utils.arrays import to_bytes
from foldproof.utils.errors import FoldproofError, UnreadableError
from helpers import REPOSITORY, picture

WORDS = [
    "",
    '"',
    "\n",
    "\r",
    "\t",
    ",",
    ";",
    "\0",
    "-1",
    "0",
    "1e999",
    "nan",
    "null",
    "[]",
    "{}",
    "²",
]
WORDS += ["9" * 30, "{", "*", ":", "\ufeff", "<", "[[1]]", "true", "0.5", '"x"', "\udcff"]


def coco(path):
    if found := read_coco(path):
        for image in found.images:
            coco_boxes(image, found.categories, path)
            painted(
                Shapes(image.size, [(1, each.get("segmentation")) for each in image.objects]),
                (9, 9),
            )
    return found


def recording(path):
    return read_recording(path, path.read_bytes(), None)


def saved(write):
    write(buffer := io.BytesIO())
    return buffer.getvalue()


COCO = {
    "images": [{"id": 1, "file_name": "1.png", "width": 9, "height": 8}],
    "categories": [{"id": 3, "name": "cat"}],
    "annotations": [
        {"image_id": 1, "category_id": 3, "bbox": [1, 2, 3, 4], "segmentation": shape}
        for shape in (
            [[1, 1, 5, 1, 5, 5]],
            {"size": [8, 9], "counts": [70, 2]},
            {"size": [8, 9], "counts": "V22"},
        )
    ],
}
PARAMS = (REPOSITORY / "params.yaml").read_text().partition("  demo-masks:")[0]
PNG = saved(lambda file: picture(0, size=(8, 8)).save(file, "PNG"))
READERS = {
    "table.csv": ('Title\nid;class\n1;"a;b"\n2;c\n', lambda path: read_table(path, {"id": ["id"]})),
    "bare.tsv": (
        'a "b\t1\nc\t0\n',
        lambda path: read_table(path, {"text": ["text"]}, ["text", "class"]),
    ),
    "table.jsonl": (
        '{"id": 1, "values": [1, null]}\n{"id": "a"}\n',
        lambda path: read_table(path, {"id": ["id"]}),
    ),
    "list.txt": ("a/1.png 3\n2__04\n", lambda path: read_list(path, IdFinder([("2", "a/1.png")]))),
    "colours.txt": ("1 2 3 Sky\nRoad #ff00ff\n", read_colours),
    "colours.csv": ("name,r,g,b\nSky,1,2,3\n", read_colours),
    "voc.xml": (
        "<annotation><size><width>9</width><height>8</height></size><object><name>a</name><bndbox>"
        "<xmin>1</xmin><ymin>2</ymin><xmax>3</xmax><ymax>4</ymax></bndbox></object></annotation>",
        read_voc,
    ),
    "yolo.txt": (
        "0 0.5 0.5 0.2 0.2\n1 0 0 1 0 1 1\n",
        lambda path: read_yolo(path, {0: "a", 1: "b"}),
    ),
    "data.yaml": ("nc: 2\nnames: {0: a, 1: b}\n", read_names),
    "boxes.csv": (
        "path,class,x,y,w,h\n1.png,a,1,2,3,4\n2.png,,,,,\n",
        lambda path: read_box_table(path, BoxConvention(form="xywh", units="pixels")),
    ),
    "coco.json": (json.dumps(COCO), coco),
    "wide.csv": ("time,x,y\n0,1,2\n0.5,2,\n1,3,4\n", recording),
    "long.csv": ("t,channel,value\n0,x,1\n1,x,2\n0,y,1\n2,y,3\n", recording),
    "array.npy": (to_bytes(np.ones((5, 2))), recording),
    "sound.wav": (
        saved(lambda file: soundfile.write(file, np.zeros(9), 8000, format="WAV")),
        recording,
    ),
    "scan.nii": (nibabel.Nifti1Image(np.ones((2, 2, 2), "f4"), np.eye(4)).to_bytes(), read_volume),
    "image.png": (PNG, lambda path: decode(path.read_bytes())),
    "mask.png": (PNG, lambda path: read_raw_mask(path.read_bytes(), path.name)),
    "params.yaml": (PARAMS, lambda path: Params(path).dataset("demo")),
    "v1.json": ((REPOSITORY / "data/splits/demo-masks/v1.json").read_text(), read_split),
    "pattern.txt": (
        "**/{domain}/{class}_*.png",
        lambda path: Pattern(path.read_text(errors="replace")).match("a/b/c_1.png") or True,
    ),
}


@pytest.mark.parametrize("name", READERS)
def test_no_change_to_a_file_crashes_its_reader(tmp_path, name):
    (good, read), path = READERS[name], tmp_path / name
    good = good.encode() if isinstance(good, str) else good
    path.write_bytes(good)
    assert read(path)
    pieces = re.findall(rb"[\w.]+|.", good, re.DOTALL)
    words = st.sampled_from([word.encode(errors="surrogateescape") for word in WORDS])
    edits = st.tuples(st.integers(0, min(len(pieces), 400) - 1), words | st.binary(max_size=3))

    @settings(max_examples=settings().max_examples * 2)
    @given(st.lists(edits, min_size=1, max_size=3))
    def check(changes):
        changed = dict(enumerate(pieces)) | dict(changes)
        path.write_bytes(b"".join(changed.values()))
        with suppress(FoldproofError, UnreadableError):
            read(path)

    check()
