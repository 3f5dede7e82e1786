"""The store: a cache on disk for the results of pure functions, keyed by hash and settings.

It is a folder with one SQLite file for each function and its settings. Whatever is damaged counts
as absent, and so is computed again.
"""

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
_SCHEMA = "CREATE TABLE IF NOT EXISTS entries (sha TEXT PRIMARY KEY, crc INTEGER, value BLOB)"
_READ_BATCH_SIZE = 32
_LOCK_TIMEOUT_SECONDS = 600
# A damaged header or schema gives the plain SQLITE_ERROR, and a damaged index a false constraint.
_DAMAGE_CODES = {
    sqlite3.SQLITE_CORRUPT,
    sqlite3.SQLITE_NOTADB,
    sqlite3.SQLITE_ERROR,
    sqlite3.SQLITE_CONSTRAINT,
}


class _DamagedError(Exception):
    """A file of the store is corrupt."""


class StoreTable:
    """Holds one function's results under one set of settings, as bytes by hash.

    Only the process that opened a table writes to it: SQLite's locks fail on network file systems.
    """

    def __init__(self, store: Path, kind: str, settings: object) -> None:
        store.mkdir(parents=True, exist_ok=True)
        self.path = store.resolve() / f"{kind}-{hash_value(settings)[:16]}.sqlite"
        # The keys that this run has read or written, and so may ask for again.
        self._seen_keys: set[str] = set()
        # The file's time says when it was last used.
        with suppress(OSError):
            os.utime(self.path)

    def __getstate__(self) -> dict[str, Any]:
        """Leave the seen keys out of the copy that a worker gets, since it only reads."""
        return {"path": self.path, "_seen_keys": set()}

    def get(self, shas: Iterable[str]) -> Iterator[bytes | None]:
        """Yield the value for each hash, or None where it is absent or damaged."""
        for sha, value in _read(self.path, shas):
            if value is not None:
                self._seen_keys.add(sha)
            yield value

    def put(self, entries: Iterable[tuple[str, bytes]]) -> None:
        """Store (hash, value) pairs. A damaged file is rebuilt."""
        rows = list(entries)
        if not rows:
            return
        try:
            _write(self.path, rows)
        except _DamagedError:
            self._rebuild(rows)
        self._seen_keys.update(sha for sha, _ in rows)

    def _rebuild(self, rows: Sequence[tuple[str, bytes]]) -> None:
        """Replace a damaged file with one that holds `rows` and the entries this run has seen."""
        replacement = self.path.with_name(f"{self.path.name}-{os.getpid()}")
        try:
            kept = _read(self.path, self._seen_keys)
            _write(replacement, ((sha, value) for sha, value in kept if value is not None))
            _write(replacement, rows)
            Path(f"{self.path}-journal").unlink(missing_ok=True)
            replacement.replace(self.path)
        finally:
            replacement.unlink(missing_ok=True)


class StoreFile(NamedTuple):
    """The file of one `StoreTable`. Its `size` is in bytes."""

    kind: str
    path: Path
    size: int
    last_used: datetime


def list_store_files(
    store: Path, kinds: Collection[str] | None = None, unused_for: timedelta | None = None
) -> list[StoreFile]:
    """Return the store's files that meet every condition given, sorted by kind and last use."""
    now = datetime.now(UTC)
    files = []
    for path in store.glob("*.sqlite"):
        name_match = _FILE_NAME.fullmatch(path.name)
        if not name_match or not path.is_file():
            continue
        kind = name_match[1]
        stat = path.stat()
        last_used = datetime.fromtimestamp(stat.st_mtime, UTC)
        is_old_enough = unused_for is None or now - last_used >= unused_for
        if is_old_enough and (kinds is None or kind in kinds):
            files.append(StoreFile(kind, path, stat.st_size, last_used))
    return sorted(files, key=lambda file: (file.kind, file.last_used))


def prune(files: Iterable[StoreFile]) -> None:
    """Delete files of the store, with their journals and whatever an interrupted rebuild left."""
    for file in files:
        for path in file.path.parent.glob(f"{file.path.name}*"):
            path.unlink(missing_ok=True)


def _read(path: Path, shas: Iterable[str]) -> Iterator[tuple[str, bytes | None]]:
    """Yield each hash with its value, or with None if the file has no intact one."""
    remaining = iter(shas)
    if path.exists():
        with _connect(path) as database:
            while batch := list(islice(remaining, _READ_BATCH_SIZE)):
                values = _read_intact(path, database, batch)
                yield from ((sha, values.get(sha)) for sha in batch)
    yield from ((sha, None) for sha in remaining)


def _read_intact(path: Path, database: sqlite3.Connection, shas: list[str]) -> dict[str, bytes]:
    """Return the entries for `shas` that can be read and that match their checksums."""
    placeholders = ",".join("?" * len(shas))
    query = f"SELECT sha, crc, CAST(value AS BLOB) FROM entries WHERE sha IN ({placeholders})"
    try:
        with _translate_errors(path):
            rows = database.execute(query, shas).fetchall()
    except _DamagedError:
        # One bad page must not hide the entries that happen to be asked for with it.
        values: dict[str, bytes] = {}
        if len(shas) > 1:
            for sha in shas:
                values |= _read_intact(path, database, [sha])
        return values
    return {sha: value for sha, crc, value in rows if zlib.crc32(value or b"") == crc}


def _write(path: Path, entries: Iterable[tuple[str, bytes]]) -> None:
    with _connect(path) as database, _translate_errors(path), database:
        # A power cut may then damage the file, which heals; waiting for the disk costs every run.
        database.execute("PRAGMA synchronous = OFF")
        database.execute(_SCHEMA)
        database.executemany(
            "REPLACE INTO entries (sha, crc, value) VALUES (?, ?, ?)",
            ((sha, zlib.crc32(value), value) for sha, value in entries),
        )


def _connect(path: Path) -> closing[sqlite3.Connection]:
    with _translate_errors(path):
        return closing(sqlite3.connect(path, timeout=_LOCK_TIMEOUT_SECONDS))


@contextmanager
def _translate_errors(path: Path) -> Iterator[None]:
    """Turn SQLite's errors into `_DamagedError`, or into a message for the user."""
    try:
        yield
    except UnicodeDecodeError:  # SQLite's message quotes the damaged schema
        raise _DamagedError from None
    except sqlite3.DatabaseError as error:
        # The low byte of an extended result code is the primary one.
        code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
        if code in _DAMAGE_CODES:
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
    """Return the folder of the store for work outside any project."""
    return Path(os.environ.get("FOLDPROOF_STORE") or user_cache_path("foldproof"))
