"""The one content hash: BLAKE2b with 16 bytes, as hex."""

import hashlib
import json
from pathlib import Path


def hash_bytes(data: bytes) -> str:
    return hashlib.blake2b(data, digest_size=16).hexdigest()


def hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.blake2b(digest_size=16)).hexdigest()


def hash_value(value: object) -> str:
    """Hash of JSON-like data, whatever the order of its keys."""
    return hash_bytes(json.dumps(value, sort_keys=True, separators=(",", ":")).encode())


def hash_folder(folder: Path) -> str:
    files = (path for path in folder.rglob("*") if path.is_file())
    return hash_value({path.relative_to(folder).as_posix(): hash_file(path) for path in files})


def hash_path(path: Path) -> str:
    return hash_folder(path) if path.is_dir() else hash_file(path)
