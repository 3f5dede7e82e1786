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

from foldproof.data.annotations.boxes.coco import read_coco_boxes
from foldproof.data.annotations.boxes.table import BoxConvention, read_box_table
from foldproof.data.annotations.boxes.voc import read_voc
from foldproof.data.annotations.boxes.yolo import parse_boxes, read_class_names, read_yolo_lines
from foldproof.data.annotations.masks.raw_mask import read_raw_mask
from foldproof.data.annotations.masks.shapes import Shapes, paint_shapes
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

# Text that parsers tend to trip over.
PUNCTUATION = ['"', "\n", "\r", "\t", ",", ";", "{", "*", ":", "<"]
NUMBERS = ["-1", "0", "0.5", "1e999", "nan", "²", "9" * 30]
JSON_VALUES = ["null", "true", "[]", "{}", "[[1]]", '"x"']
AWKWARD_TOKENS = ["", "\0", "\ufeff", "\udcff", *PUNCTUATION, *NUMBERS, *JSON_VALUES]
# Only so many first tokens of a file are changed.
MAX_TOKENS = 400


def read_coco_boxes_and_masks(path):
    coco = read_coco(path)
    if coco:
        for image in coco.images:
            read_coco_boxes(image, coco.categories, path)
            objects = [(1, coco_object.get("segmentation")) for coco_object in image.objects]
            paint_shapes(Shapes(image.size, objects), (9, 9))
    return coco


def read_signal(path):
    return read_recording(path, path.read_bytes(), None)


def bytes_written_by(write):
    buffer = io.BytesIO()
    write(buffer)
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
PNG = bytes_written_by(lambda file: picture(0, size=(8, 8)).save(file, "PNG"))
# For each file name, a valid content and the function that reads it.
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
        lambda path: parse_boxes(read_yolo_lines(path), {0: "a", 1: "b"}, "polygons"),
    ),
    "data.yaml": ("nc: 2\nnames: {0: a, 1: b}\n", read_class_names),
    "boxes.csv": (
        "path,class,x,y,w,h\n1.png,a,1,2,3,4\n2.png,,,,,\n",
        lambda path: read_box_table(path, BoxConvention(form="xywh", units="pixels")),
    ),
    "coco.json": (json.dumps(COCO), read_coco_boxes_and_masks),
    "wide.csv": ("time,x,y\n0,1,2\n0.5,2,\n1,3,4\n", read_signal),
    "long.csv": ("t,channel,value\n0,x,1\n1,x,2\n0,y,1\n2,y,3\n", read_signal),
    "array.npy": (to_bytes(np.ones((5, 2))), read_signal),
    "sound.wav": (
        bytes_written_by(lambda file: soundfile.write(file, np.zeros(9), 8000, format="WAV")),
        read_signal,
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
    content, read = READERS[name]
    if isinstance(content, str):
        content = content.encode()
    path = tmp_path / name
    path.write_bytes(content)
    assert read(path)

    tokens = re.findall(rb"[\w.]+|.", content, re.DOTALL)
    positions = st.integers(0, min(len(tokens), MAX_TOKENS) - 1)
    awkward = st.sampled_from([token.encode(errors="surrogateescape") for token in AWKWARD_TOKENS])
    replacements = awkward | st.binary(max_size=3)

    @settings(max_examples=settings().max_examples * 2)
    @given(st.lists(st.tuples(positions, replacements), min_size=1, max_size=3))
    def read_with_edits(edits):
        edited = tokens.copy()
        for position, replacement in edits:
            edited[position] = replacement
        path.write_bytes(b"".join(edited))
        with suppress(FoldproofError, UnreadableError):
            read(path)

    read_with_edits()
