"""The content store: results of pure functions of one file, kept by hash and settings."""

import os
import re
import sqlite3
import zlib
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

lazy from platformdirs import user_cache_path

from foldproof.utils.errors import InputError
from foldproof.utils.hashing import hash_value

_FILE_NAME = re.compile(r"(.+)-[0-9a-f]{16}\.sqlite")
_TABLE = "CREATE TABLE IF NOT EXISTS entries (sha TEXT PRIMARY KEY, crc INTEGER, value BLOB)"
_READ_AT_ONCE = 32
# A damaged header or schema gives the plain SQLITE_ERROR, and a damaged index a false constraint.
_DAMAGE = {
    sqlite3.SQLITE_CORRUPT,
    sqlite3.SQLITE_NOTADB,
    sqlite3.SQLITE_ERROR,
    sqlite3.SQLITE_CONSTRAINT,
}


class _DamagedError(Exception):
    pass


class StoreTable:
    """One function's results under one set of settings. What is damaged counts as absent.

    Only the process that made a shelf writes to it: SQLite's locks fail on network file systems.
    """

    def __init__(self, store: Path, kind: str, settings: object) -> None:
        store.mkdir(parents=True, exist_ok=True)
        self.path = store.resolve() / f"{kind}-{hash_value(settings)[:16]}.sqlite"
        self._promised: set[str] = set()
        # The file's time says when it was last used.
        with suppress(OSError):
            os.utime(self.path)

    def __getstate__(self) -> dict[str, Any]:
        return {"path": self.path, "_promised": set()}

    def get(self, shas: Iterable[str]) -> Iterator[bytes | None]:
        for sha, value in _read(self.path, shas):
            if value is not None:
                self._promised.add(sha)
            yield value

    def put(self, entries: Iterable[tuple[str, bytes]]) -> None:
        if not (rows := list(entries)):
            return
        try:
            _write(self.path, rows)
        except _DamagedError:
            self._rebuild(rows)
        self._promised.update(sha for sha, _ in rows)

    def _rebuild(self, rows: Sequence[tuple[str, bytes]]) -> None:
        """Replace a damaged file, and keep what this run has seen in it and so counts on."""
        fresh = self.path.with_name(f"{self.path.name}-{os.getpid()}")
        try:
            kept = _read(self.path, self._promised)
            _write(fresh, ((sha, value) for sha, value in kept if value is not None))
            _write(fresh, rows)
            Path(f"{self.path}-journal").unlink(missing_ok=True)
            fresh.replace(self.path)
        finally:
            fresh.unlink(missing_ok=True)


class StoreFile(NamedTuple):
    kind: str
    path: Path
    size: int
    last_used: datetime


def list_store_files(
    store: Path, kinds: Collection[str] | None = None, unused_for: timedelta | None = None
) -> list[StoreFile]:
    """Those that meet every condition given, by kind and last use. `size` is in bytes."""
    found, now = [], datetime.now(UTC)
    for path in store.glob("*.sqlite"):
        if (name := _FILE_NAME.fullmatch(path.name)) and path.is_file():
            last_used = datetime.fromtimestamp((stat := path.stat()).st_mtime, UTC)
            is_old = unused_for is None or now - last_used >= unused_for
            if is_old and (kinds is None or name[1] in kinds):
                found.append(StoreFile(name[1], path, stat.st_size, last_used))
    return sorted(found, key=lambda shelf: (shelf.kind, shelf.last_used))


def prune(shelves: Iterable[StoreFile]) -> None:
    for shelf in shelves:
        # With its journal, and whatever an interrupted rebuild has left.
        for path in shelf.path.parent.glob(f"{shelf.path.name}*"):
            path.unlink(missing_ok=True)


def _read(path: Path, shas: Iterable[str]) -> Iterator[tuple[str, bytes | None]]:
    remaining = iter(shas)
    if path.exists():
        with _connection(path) as database:
            while batch := list(islice(remaining, _READ_AT_ONCE)):
                found = _sound_values(path, database, batch)
                yield from ((sha, found.get(sha)) for sha in batch)
    yield from ((sha, None) for sha in remaining)


def _sound_values(path: Path, database: sqlite3.Connection, shas: list[str]) -> dict[str, bytes]:
    marks = ",".join("?" * len(shas))
    query = f"SELECT sha, crc, CAST(value AS BLOB) FROM entries WHERE sha IN ({marks})"
    try:
        with _in_our_words(path):
            rows = database.execute(query, shas).fetchall()
    except _DamagedError:
        # One bad page must not hide the entries that happen to be asked for with it.
        singles = (_sound_values(path, database, [sha]) for sha in shas if len(shas) > 1)
        return {sha: value for single in singles for sha, value in single.items()}
    return {sha: value for sha, crc, value in rows if zlib.crc32(value or b"") == crc}


def _write(path: Path, entries: Iterable[tuple[str, bytes]]) -> None:
    with _connection(path) as database, _in_our_words(path), database:
        # A power cut may then damage the file, which heals; waiting for the disk costs every run.
        database.execute("PRAGMA synchronous = OFF")
        database.execute(_TABLE)
        database.executemany(
            "REPLACE INTO entries (sha, crc, value) VALUES (?, ?, ?)",
            ((sha, zlib.crc32(value), value) for sha, value in entries),
        )


def _connection(path: Path) -> closing[sqlite3.Connection]:
    with _in_our_words(path):
        return closing(sqlite3.connect(path, timeout=600))


@contextmanager
def _in_our_words(path: Path) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError:  # SQLite's message quotes the damaged schema
        raise _DamagedError from None
    except sqlite3.DatabaseError as error:
        code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
        if code in _DAMAGE:
            raise _DamagedError from None
        if code == sqlite3.SQLITE_FULL:
            raise InputError(
                f"{path.parent}: the disk of the store is full. Free some space, or set "
                "FOLDPROOF_STORE to a folder on another disk; finished work is kept."
            ) from None
        raise InputError(
            f"{path}: this file of the store cannot be used ({error}). Check its permissions and "
            "your disk quota, or set FOLDPROOF_STORE to another folder."
        ) from None


def user_store() -> Path:
    """The store for work outside any project."""
    return Path(os.environ.get("FOLDPROOF_STORE") or user_cache_path("foldproof"))
