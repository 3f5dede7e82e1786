"""Tables as spreadsheets, keyboards and chat windows leave them."""

import json

import pandas as pd
import pytest

from foldproof.data.annotations.boxes.yolo import read_class_names
from foldproof.data.layouts.table import TableSource
from foldproof.data.layouts.walk import walk
from foldproof.data.manifest.classes import number_classes
from foldproof.data.readers.coco import read_coco
from foldproof.data.readers.ids import IdFinder
from foldproof.data.readers.tables import read_table
from foldproof.utils.errors import InputError
from helpers import write

HEADER = "id,x1,x2,class\n"
BODY = "a,1.5,-2,cat\nb,1200,3,dog\n"


@pytest.mark.parametrize(
    "text",
    [
        f"```csv\n{HEADER}{BODY}```\n",
        f"Details,Values,,\n{HEADER}{BODY}",
        f"Values\n\n{HEADER}{BODY}",
        f"{HEADER},-,-,\n{BODY}",
        f"{HEADER}{BODY}Total,1201.5,,\n",
        f"{HEADER}{BODY}\nYhteensä,1201.5,1,\n",
        f"{HEADER}a,\uff11\uff0e\uff15,\u22122,cat\0\nb,1\u00a0200,3,dog\n",
    ],
)
def test_each_way_of_saving_gives_the_same_samples(tmp_path, text):
    write(tmp_path / "table.csv", text)
    entries = TableSource(values=["x*"]).read(walk(tmp_path), tmp_path / "curated").entries
    samples = [(entry.sample_id, entry.content.tolist(), entry.label) for entry in entries]
    assert samples == [("a", [1.5, -2], "cat"), ("b", [1200, 3], "dog")]


@pytest.mark.parametrize("last", ["c,1,1,cat", "c,1,,", "Total,5,7,"])
def test_a_last_row_that_only_resembles_totals_stays(tmp_path, last):
    path = write(tmp_path / "table.csv", f"{HEADER}a,0,1,cat\nb,1,0,dog\n{last}\n")
    assert len(read_table(path, {"id": ["id"]})) == 3


def test_a_respelt_id_is_found_unless_it_is_another_id():
    finder = IdFinder([("7", "a.png"), ("8", "b c.png"), ("8.0", "d.png")])
    found = [finder.find(text) for text in ("7.0", "\uff17", "b\u00a0c.png.", "8.0", "7.5")]
    assert found == [["7"], ["7"], ["8"], ["8.0"], []]


def test_a_class_is_the_same_however_it_is_typed():
    labels = pd.Series(["cat", "cat", "cat.", "\uff43\uff41\uff54", "1.5", "15"])
    assert number_classes(labels, None, {})[1].canonical_name.tolist() == ["1.5", "15", "cat"]
    assert number_classes(pd.Series(["0", "1", "1.0"]), None, {})[0].tolist() == [0, 1, 1]
    assert number_classes(pd.Series(["1", "1.0", "1.5"]), None, {})[0].tolist() == [0, 1, 2]


def test_coco_ids_may_be_floats_and_no_class_may_lack_a_name(tmp_path):
    content = {
        "images": [{"id": 1, "file_name": "1.png"}],
        "categories": [{"id": 3, "name": "cat"}],
        "annotations": [{"image_id": 1.0, "category_id": 3.0, "area": "12.5"}],
    }
    [image] = read_coco(write(tmp_path / "a.json", json.dumps(content))).images
    assert image.objects[0]["area"] == 12.5
    with pytest.raises(InputError, match="its name is empty"):
        read_coco(write(tmp_path / "a.json", json.dumps(content).replace('"cat"', "null")))
    with pytest.raises(InputError, match="expected `names`"):
        read_class_names(write(tmp_path / "data.yaml", "names:\n  0: cat\n  1:\n"))
