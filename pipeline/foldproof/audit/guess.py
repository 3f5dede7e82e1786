"""Guess what the files in a folder are when nobody has described it: masks, boxes and classes."""

import math
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath
from posixpath import dirname

import numpy as np

from foldproof.data.layouts.base import ONE_DOMAIN, Entry
from foldproof.data.layouts.walk import RawFolder
from foldproof.data.modalities.image.decode import decode
from foldproof.data.readers.ids import is_image, normalize_unicode
from foldproof.utils.errors import UnreadableError
from foldproof.utils.parts import PART_NAMES, part_of

_MASK_WORD = re.compile(r"mask|annot|label|ground.?truth|seg|lesion|(?<![a-z])(gt|roi)", re.I)
_COCO_FILE_NAME = re.compile(r"(instances|annot|coco).*\.json$", re.I)
# Folders whose names are neither a class nor a domain.
_GENERIC_FOLDERS = PART_NAMES.keys() | {"images", "imgs", "img", "jpegimages", "frames"}
# How many of a family of similarly named files are opened to see whether they are masks.
_FILES_TO_PROBE = 5
# In a mask, more than this share of the pixels equal their left neighbour.
_FLAT_SHARE = 0.9


def guess_masks(root: Path, images: Sequence[str]) -> set[str]:
    """Return the images that are named like masks, and also look like masks."""
    # A family's files have the same telling words, in folders that differ only in numbers.
    families = defaultdict(list)
    for path in images:
        if words := tuple(word[0].lower() for word in _MASK_WORD.finditer(path)):
            families[words, re.sub(r"\d+", "", dirname(path))].append(path)
    masks: set[str] = set()
    for paths in families.values():
        probed = paths[:: math.ceil(len(paths) / _FILES_TO_PROBE)]
        if sum(_is_flat(root / path) for path in probed) > len(probed) / 2:
            masks.update(paths)
    # If every image looks like a mask, they are the samples.
    return masks if len(masks) < len(images) else set()


def _is_flat(path: Path) -> bool:
    """Say whether an image consists of areas of one value, as a mask does."""
    try:
        grey = np.asarray(decode(path.read_bytes()).rgb.convert("L"))
    except UnreadableError, OSError:
        return False
    return bool((grey[:, 1:] == grey[:, :-1]).mean() > _FLAT_SHARE)


def guess_box_pattern(raw: RawFolder) -> str | None:
    """Return the pattern of the files that look like VOC's, YOLO's or COCO's boxes, if any do."""
    image_stems = {PurePosixPath(path).stem for path in raw.files if is_image(path)}
    for suffix in (".xml", ".txt"):
        stems = [PurePosixPath(path).stem for path in raw.files if path.lower().endswith(suffix)]
        if sum(stem in image_stems for stem in stems) > len(image_stems) / 2:
            return f"**{suffix}"
    return "**.json" if any(map(_COCO_FILE_NAME.search, raw.files)) else None


def guess_entries(paths: Sequence[str], listed_labels: Mapping[str, str]) -> list[Entry]:
    """Take each file's innermost folder for its class, and the one around that for its domain.

    If the folders name no classes, they come from `listed_labels`, which is keyed by sample id.
    """
    folders = [
        [name for name in path.split("/")[:-1] if name.lower() not in _GENERIC_FOLDERS]
        for path in paths
    ]
    ids = [normalize_unicode(path) for path in paths]
    labels = _names_at_level(folders, 1) or [listed_labels.get(sample_id, "") for sample_id in ids]
    domains = _names_at_level(folders, 2) or [""] * len(paths)
    return [
        Entry(sample_id, path, (domain or ONE_DOMAIN,), label, part_of(path))
        for sample_id, path, label, domain in zip(ids, paths, labels, domains, strict=True)
    ]


def _names_at_level(folders_by_file: list[list[str]], level: int) -> list[str] | None:
    """Return each file's folder at `level`, where 1 is the innermost, unless all are the same."""
    names = [
        normalize_unicode(folders[-level]) if len(folders) >= level else ""
        for folders in folders_by_file
    ]
    return names if len(set(names) - {""}) > 1 else None
