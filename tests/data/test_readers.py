"""Tables and lists read alike however they were saved, and unclear ones are refused."""

import pandas as pd
import pytest

from foldproof.data.readers.ids import IdFinder
from foldproof.data.readers.lists import read_list
from foldproof.data.readers.tables import SYNONYMS, read_table
from foldproof.utils.csv_files import read_csv, write_csv
from foldproof.utils.errors import InputError
from helpers import write

COLUMNS = {"id": SYNONYMS["id"], "group": SYNONYMS["group"]}
PATHS = ["a/cat/1.png", "a/dog/1.png", "b/cat/my pet.png", "b/cat/007.png"]
FINDER = IdFinder((path, path) for path in PATHS)


@pytest.mark.parametrize(
    "text",
    [
        "id,group\n007,NA\n1e5,no\n",
        "\ufeffid,group\r\n007,NA\r\n1e5,no\r\n",
        "ID;Group\n007;NA\n;\n1e5;no",
        "Sample ID\tPatient-ID\t\n007\tNA\t\n\n1e5\tno\t\n",
        'Patients, spring export\n\n"id", "group"\n"007", "NA"\n 1e5 , no \n',
        "sep=;\ngroup;id\nNA;007\nno;1e5\n",
    ],
)
def test_tables_read_alike_however_they_were_saved(tmp_path, text):
    rows = read_table(write(tmp_path / "t.csv", text), COLUMNS)
    assert [row.cells for row in rows] == [
        {"id": "007", "group": "NA"},
        {"id": "1e5", "group": "no"},
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "found no text"),
        ("007,NA\n", "expected a header with 'id'"),
        ("id,group\n1,a,b\n", "line 2: expected 2 cells"),
        ('id,group\n"1,a\n2,b\n', "Check its quotes"),
        ("id,group,Group\n1,a,b\n", "'group' twice"),
    ],
)
def test_an_ambiguous_table_names_the_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_table(write(tmp_path / "t.csv", text), COLUMNS)


def test_other_encodings_are_refused_with_the_fix(tmp_path):
    (tmp_path / "t.csv").write_bytes("id,group\n1,é\n".encode("utf-16"))
    with pytest.raises(InputError, match="Save it as UTF-8"):
        read_table(tmp_path / "t.csv", COLUMNS)


@pytest.mark.parametrize(
    "text",
    [
        "a/dog/1.png\nb/cat/my pet.png\nb/cat/007.png\n",
        "dog/1\n\nmy pet\n007",
        "a/dog/1.png 2\nb/cat/my pet.png 1\nb/cat/007.png\t1\n",
        "D:\\data\\a\\dog\\1.PNG\r\n./b/cat/my pet.png\r\n/data/b/cat/007.png\r\n",
        "a/dog/1.png masks/1.png\nb/cat/my pet.png masks/x.png\nb/cat/007.png a/cat/1.png\n",
        "Test set\nlabel;Path\n2;a/dog/1.png\n1;b/cat/my pet.png\n1;b/cat/007.png\n",
        '"a/dog/1.png",2\n"b/cat/my pet.png",1\n007.png,1\n',
    ],
)
def test_lists_read_alike_however_they_were_written(tmp_path, text):
    listed = read_list(write(tmp_path / "list.txt", text), FINDER)
    assert (listed.ids, listed.missing, listed.ambiguous) == (PATHS[1:], {}, {})


def test_a_list_never_guesses(tmp_path):
    listed = read_list(write(tmp_path / "list.txt", "1.png\nb/dog/1.png\n7\n007.jpg\n"), FINDER)
    assert listed.ids == []
    assert listed.ambiguous == {1: "1.png"}
    assert listed.missing == {2: "b/dog/1.png", 3: "7", 4: "007.jpg"}


def test_written_tables_hold_no_formula_and_read_back_unchanged(tmp_path):
    ids = ["=1+1", "@x", "-cmd", "'quoted", "-1", "007", "NA", "", 'a,"b"\nc']
    write_csv(tmp_path / "t.csv", pd.DataFrame({"id": ids, "n": range(len(ids))}))
    as_opened = pd.read_csv(tmp_path / "t.csv", dtype=str, na_filter=False).id.tolist()
    assert as_opened[:5] == ["'=1+1", "'@x", "'-cmd", "''quoted", "-1"]
    assert read_csv(tmp_path / "t.csv").id.tolist() == ids
