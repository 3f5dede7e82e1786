"""The store survives damage and a full disk, and can be listed and pruned."""

import os
import pickle
import random
import sqlite3
import time
from datetime import timedelta

import pytest

from foldproof.utils.errors import InputError
from foldproof.utils.store import StoreTable, list_store_files, prune
from helpers import draw, grid, save, scene, snapshot

VALUES = {f"key{number}": random.Random(number).randbytes(1500) for number in range(200)}


def overwritten(data, start, length=4096):
    return data[:start] + b"\xa5" * length + data[start + length :]


DAMAGES = {
    "emptied": lambda data: b"",
    "cut short": lambda data: data[: len(data) // 2],
    "rubbish": lambda data: b"rubbish" * 1000,
    "schema": lambda data: data.replace(b"CREATE TABLE", b"CRE\xffTE TABLE"),
    "column": lambda data: data.replace(b"crc INTEGER", b"crx INTEGER"),
    "index": lambda data: overwritten(data, 8192),
    "last page": lambda data: overwritten(data, len(data) - 4096),
}


def test_a_damaged_entry_counts_as_absent(tmp_path):
    table = StoreTable(tmp_path, "kind", {})
    table.put([("a", b"first value"), ("b", b"second value"), ("empty", b"")])
    table.path.write_bytes(table.path.read_bytes().replace(b"first", b"fir5t"))
    assert list(table.get(["a", "b", "c", "empty", "b"])) == [
        None,
        b"second value",
        None,
        b"",
        b"second value",
    ]


@pytest.mark.parametrize("damage", DAMAGES)
def test_putting_what_is_absent_makes_a_damaged_file_whole(tmp_path, damage):
    StoreTable(tmp_path, "kind", {}).put(VALUES.items())
    table = StoreTable(tmp_path, "kind", {})
    table.path.write_bytes(DAMAGES[damage](table.path.read_bytes()))
    absent = [key for key, value in zip(VALUES, table.get(VALUES), strict=True) if value is None]
    assert absent
    table.put((key, VALUES[key]) for key in absent)
    assert list(table.get(VALUES)) == list(VALUES.values())
    assert list(tmp_path.iterdir()) == [table.path]


def test_a_run_heals_every_table_and_gives_the_same_bytes(work):
    draw(work.raw, *grid(numbers=range(4)))
    save(work.raw, {"a/cat/x.png": scene(0), "b/cat/x.jpg": scene(0)})
    work.run("manifest")
    first = snapshot(work.root / "data/manifests")
    for damage in ("cut short", "rubbish", "last page"):
        files = list_store_files(work.root / ".foldproof")
        kinds = ["aligned", "alignments", "links", "scan", "thumbnails", "verdicts"]
        assert [file.kind for file in files] == kinds
        for file in files:
            file.path.write_bytes(DAMAGES[damage](file.path.read_bytes()))
        work.run("manifest")
        assert snapshot(work.root / "data/manifests") == first


def test_a_full_disk_is_one_line_and_loses_nothing(tmp_path, monkeypatch):
    connect = sqlite3.connect
    table = StoreTable(tmp_path, "kind", {})
    table.put([("a", b"kept")])

    def connect_with_little_room(*arguments, **options):
        database = connect(*arguments, **options)
        database.execute("PRAGMA max_page_count = 8")
        return database

    monkeypatch.setattr(sqlite3, "connect", connect_with_little_room)
    with pytest.raises(InputError, match="the disk of the store is full") as raised:
        table.put(VALUES.items())
    assert "\n" not in str(raised.value)
    assert list(table.get("a")) == [b"kept"]


def test_a_pickled_table_is_small_and_can_be_read(tmp_path):
    table = StoreTable(tmp_path, "kind", {})
    table.put(VALUES.items())
    pickled = pickle.dumps(table)
    assert len(pickled) < 500
    assert list(pickle.loads(pickled).get(["key1"])) == [VALUES["key1"]]


def test_tables_are_listed_and_pruned_by_kind_by_age_or_all(tmp_path):
    month_ago = time.time() - 30 * 86400
    for kind, size in [("features", 1), ("features", 2), ("two-words", 1), ("scan", 1)]:
        table = StoreTable(tmp_path, kind, size)
        table.put([("a", bytes(size * 50_000))])
        os.utime(table.path, (month_ago, month_ago))
    foreign = tmp_path / "notes.sqlite"
    foreign.write_text("not ours")
    used = StoreTable(tmp_path, "features", 2)

    listed = list_store_files(tmp_path)
    assert [file.kind for file in listed] == ["features", "features", "scan", "two-words"]
    assert listed[1].path == used.path and listed[1].size > 100_000 > listed[0].size
    assert list_store_files(tmp_path, ["features"], timedelta(days=7)) == listed[:1]
    assert list_store_files(tmp_path, unused_for=timedelta(days=31)) == []
    assert list_store_files(tmp_path, []) == []
    prune(list_store_files(tmp_path, ["scan"]))
    assert list_store_files(tmp_path) == [*listed[:2], listed[3]]
    prune(listed)
    assert list(tmp_path.iterdir()) == [foreign]
    assert list_store_files(tmp_path / "absent") == []
