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
    shelf = StoreTable(tmp_path, "kind", {})
    shelf.put([("a", b"first value"), ("b", b"second value"), ("empty", b"")])
    shelf.path.write_bytes(shelf.path.read_bytes().replace(b"first", b"fir5t"))
    assert list(shelf.get(["a", "b", "c", "empty", "b"])) == [
        None,
        b"second value",
        None,
        b"",
        b"second value",
    ]


@pytest.mark.parametrize("damage", DAMAGES)
def test_putting_what_is_absent_makes_a_damaged_file_whole(tmp_path, damage):
    StoreTable(tmp_path, "kind", {}).put(VALUES.items())
    shelf = StoreTable(tmp_path, "kind", {})
    shelf.path.write_bytes(DAMAGES[damage](shelf.path.read_bytes()))
    absent = [key for key, value in zip(VALUES, shelf.get(VALUES), strict=True) if value is None]
    assert absent
    shelf.put((key, VALUES[key]) for key in absent)
    assert list(shelf.get(VALUES)) == list(VALUES.values())
    assert list(tmp_path.iterdir()) == [shelf.path]


def test_a_run_heals_every_shelf_and_gives_the_same_bytes(work):
    draw(work.raw, *grid(numbers=range(4)))
    save(work.raw, {"a/cat/x.png": scene(0), "b/cat/x.jpg": scene(0)})
    work.run("manifest")
    first = snapshot(work.root / "data/manifests")
    for damage in ("cut short", "rubbish", "last page"):
        shelves = list_store_files(work.root / ".foldproof")
        assert [shelf.kind for shelf in shelves] == ["links", "scan", "thumbnails", "verdicts"]
        for shelf in shelves:
            shelf.path.write_bytes(DAMAGES[damage](shelf.path.read_bytes()))
        work.run("manifest")
        assert snapshot(work.root / "data/manifests") == first


def test_a_full_disk_is_one_line_and_loses_nothing(tmp_path, monkeypatch):
    shelf, connect = StoreTable(tmp_path, "kind", {}), sqlite3.connect
    shelf.put([("a", b"kept")])

    def cramped(*arguments, **options):
        database = connect(*arguments, **options)
        database.execute("PRAGMA max_page_count = 8")
        return database

    monkeypatch.setattr(sqlite3, "connect", cramped)
    with pytest.raises(InputError, match="the disk of the store is full") as raised:
        shelf.put(VALUES.items())
    assert "\n" not in str(raised.value)
    assert list(shelf.get("a")) == [b"kept"]


def test_a_shelf_travels_light(tmp_path):
    shelf = StoreTable(tmp_path, "kind", {})
    shelf.put(VALUES.items())
    assert len(sent := pickle.dumps(shelf)) < 500
    assert list(pickle.loads(sent).get(["key1"])) == [VALUES["key1"]]


def test_shelves_are_listed_and_pruned_by_kind_by_age_or_all(tmp_path):
    month_ago = time.time() - 30 * 86400
    for kind, size in [("features", 1), ("features", 2), ("two-words", 1), ("scan", 1)]:
        (shelf := StoreTable(tmp_path, kind, size)).put([("a", bytes(size * 50_000))])
        os.utime(shelf.path, (month_ago, month_ago))
    (foreign := tmp_path / "notes.sqlite").write_text("not ours")
    used = StoreTable(tmp_path, "features", 2)

    listed = list_store_files(tmp_path)
    assert [shelf.kind for shelf in listed] == ["features", "features", "scan", "two-words"]
    assert listed[1].path == used.path and listed[1].size > 100_000 > listed[0].size
    assert list_store_files(tmp_path, ["features"], timedelta(days=7)) == listed[:1]
    assert (
        list_store_files(tmp_path, unused_for=timedelta(days=31))
        == list_store_files(tmp_path, [])
        == []
    )
    prune(list_store_files(tmp_path, ["scan"]))
    assert list_store_files(tmp_path) == [*listed[:2], listed[3]]
    prune(listed)
    assert list(tmp_path.iterdir()) == [foreign]
    assert list_store_files(tmp_path / "absent") == []
