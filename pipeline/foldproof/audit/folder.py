"""Making sense of a folder that nobody has described."""

import os
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath

import numpy as np

from foldproof.data.layouts.base import ONE_DOMAIN, Entry
from foldproof.data.layouts.walk import RawFolder, walk
from foldproof.data.modalities.image.decode import decode
from foldproof.data.readers.ids import is_image, normalize_unicode
from foldproof.utils.errors import UnreadableError
from foldproof.utils.parts import PART_NAMES, part_of

_MASK_WORD = re.compile(r"mask|annot|label|ground.?truth|seg|lesion|(?<![a-z])(gt|roi)", re.I)
_PLAIN_FOLDERS = {"images", "imgs", "img", "jpegimages", "frames"}


def walk_all(folders: Sequence[Path]) -> RawFolder:
    """The files of all `folders`, with paths from the deepest folder that holds them all."""
    merged = RawFolder(root := Path(os.path.commonpath(folders)))
    for folder in set(folders):
        if not any(other in folder.parents for other in folders):
            found, prefix = walk(folder, follow_links=True), folder.relative_to(root)
            start = "" if folder == root else f"{prefix.as_posix()}/"
            # A broken link is kept, so that it is reported as a file that cannot be read.
            merged.files += [start + path for path in found.files + found.broken_links]
            merged.system_files += found.system_files
    merged.files.sort()
    return merged


def find_masks(root: Path, images: Sequence[str]) -> set[str]:
    """Images that are named like masks, if the ones tried are also flat like masks."""
    families = defaultdict(list)
    for path in images:
        if words := tuple(word[0].lower() for word in _MASK_WORD.finditer(path)):
            families[words, re.sub(r"\d+", "", path.rpartition("/")[0])].append(path)
    masks = {
        path
        for paths in families.values()
        if np.mean([_is_flat(root / tried) for tried in paths[:: -(-len(paths) // 5)]]) > 0.5
        for path in paths
    }
    return masks if len(masks) < len(images) else set()


def _is_flat(path: Path) -> bool:
    try:
        grey = np.asarray(decode(path.read_bytes()).rgb.convert("L"))
    except UnreadableError, OSError:
        return False
    return bool((grey[:, 1:] == grey[:, :-1]).mean() > 0.9)


def guess_boxes(raw: RawFolder) -> str | None:
    """The pattern of what look like annotations with boxes."""
    stems = {PurePosixPath(path).stem for path in raw.files if is_image(path)}
    for suffix in (".xml", ".txt"):
        own = [path for path in raw.files if path.lower().endswith(suffix)]
        if sum(PurePosixPath(path).stem in stems for path in own) > len(stems) / 2:
            return f"**{suffix}"
    is_coco = (re.search(r"(instances|annot|coco).*\.json$", path, re.I) for path in raw.files)
    return "**.json" if any(is_coco) else None


def guess_entries(images: Sequence[str], listed_labels: Mapping[str, str]) -> list[Entry]:
    """The innermost folder is taken for the class and the one around it for the domain."""
    unnamed = PART_NAMES.keys() | _PLAIN_FOLDERS
    folders = [[name for name in p.split("/")[:-1] if name.lower() not in unnamed] for p in images]

    def level(depth: int) -> list[str] | None:
        names = [normalize_unicode(each[-depth]) if len(each) >= depth else "" for each in folders]
        return names if len(set(names) - {""}) > 1 else None

    classes, domains = level(1), level(2)
    if classes is None:
        classes = [listed_labels.get(normalize_unicode(path), "") for path in images]
    return [
        Entry(normalize_unicode(path), path, (domain or ONE_DOMAIN,), label, part_of(path))
        for path, label, domain in zip(images, classes, domains or [""] * len(images), strict=True)
    ]
