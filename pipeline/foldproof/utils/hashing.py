"""Hash bytes, files, folders and values, always with BLAKE2b and to 32 hexadecimal digits."""

import hashlib
import json
from pathlib import Path

_DIGEST_SIZE = 16


def hash_bytes(data: bytes) -> str:
    return hashlib.blake2b(data, digest_size=_DIGEST_SIZE).hexdigest()


def hash_file(path: Path) -> str:
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, lambda: hashlib.blake2b(digest_size=_DIGEST_SIZE))
    return digest.hexdigest()


def hash_value(value: object) -> str:
    """Hash JSON-like data, whatever the order of its keys."""
    return hash_bytes(json.dumps(value, sort_keys=True, separators=(",", ":")).encode())


def hash_folder(folder: Path) -> str:
    """Hash the relative paths and the contents of all files under `folder`."""
    files = (path for path in folder.rglob("*") if path.is_file())
    return hash_value({path.relative_to(folder).as_posix(): hash_file(path) for path in files})


def hash_path(path: Path) -> str:
    return hash_folder(path) if path.is_dir() else hash_file(path)
