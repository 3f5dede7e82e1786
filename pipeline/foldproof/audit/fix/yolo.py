"""Make YOLO's data.yaml point into the fixed dataset."""

import os
from collections.abc import Mapping
from pathlib import Path
from posixpath import commonpath, dirname

from foldproof.audit.fix.files import Placement
from foldproof.data.layouts.walk import RawFolder
from foldproof.data.reading.reader import Reading
from foldproof.data.reading.split_sources import find_split_sources
from foldproof.utils.parts import PARTS
from foldproof.utils.yaml_files import read_yaml, write_yaml


def repoint_yolo_files(
    reading: Reading, placement: Placement, parts: Mapping[str, str], staging: Path, out: Path
) -> None:
    """Rewrite each such file in `staging`, for the time when that folder has become `out`."""
    root = reading.raw.root
    for name in reading.raw.files:
        for source in find_split_sources(RawFolder(root, [name]), [], []):
            content, folder = read_yaml(root / name), (root / name).parent
            # YOLO's versions disagree on where a relative `path` starts.
            content["path"] = str(out / dirname(name))
            for part in PARTS:
                # An entry may name a folder that was renamed since.
                locations = source.locations.get(part) or _holding(root, placement, parts, part)
                if content.get(part) and locations:
                    entries = [Path(os.path.relpath(path, folder)).as_posix() for path in locations]
                    content[part] = entries if len(entries) > 1 else entries[0]
            write_yaml(staging / name, content)


def _holding(root: Path, placement: Placement, parts: Mapping[str, str], part: str) -> list[Path]:
    """Return the folder that holds the samples of a part, if the parts have folders."""
    paths = [own[0] for id_, own in placement.files.items() if parts.get(id_) == part]
    folders = [dirname(placement.moved.get(path, path)) for path in paths]
    return [root / commonpath(folders)] if folders and placement.folders else []
