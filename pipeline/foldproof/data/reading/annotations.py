"""Find the masks among the samples, and the files that hold boxes.

A mask is recognised by three things together: it has areas of one value, it pairs with a sample
by its name, and it has that sample's shape. What it is called does not matter.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from foldproof.data.fields.hints import without_part
from foldproof.data.layouts.name_pairing import NamePairer
from foldproof.data.layouts.path_fields import file_stem
from foldproof.data.layouts.patterns import Pattern
from foldproof.data.modalities.base import Modality
from foldproof.data.readers.ids import suffix_of
from foldproof.utils.errors import UnreadableError

_FILES_TO_PROBE = 5
# In a mask, more than this share of the pixels equal their neighbour.
_FLAT_SHARE = 0.9
_MASKS_TO_COUNT = 200
_MAX_CLASS_ID = 200
_MIN_SHARE = 0.01
_MIN_PAIRED = 0.8
_LAST_WORD = re.compile(r"([-_ .]\d?[^\W\d_]+)(\d?|[-_]\d)$")
_FIRST_WORD = re.compile(r"[^\W\d_]+[-_]")
_COCO_START = re.compile(rb'"(?:annotations|images|categories|licenses)"\s*:\s*\[')

type _ReadValues = Callable[[str], np.ndarray | None]


class MaskFamily(NamedTuple):
    """Masks that one pattern matches."""

    pattern: str
    paths: list[str]
    # How many samples have one of them.
    n_samples: int


def find_masks(root: Path, files: Sequence[str], modality: Modality) -> list[MaskFamily]:
    """Return the families of masks among `files`, starting with the one that covers the most."""

    @cache
    def read_values(path: str) -> np.ndarray | None:
        try:
            return modality.plain_values(root / path)
        except UnreadableError, OSError:
            return None

    flat = {
        pattern: paths
        for pattern, paths in _families(files)
        if all(_is_flat(read_values(path)) for path in _spread(paths))
    }
    # Drawings are flat too, so a family is only ever paired with files that are not.
    pairer = NamePairer(sorted(set(files).difference(*flat.values())) if flat else ())
    families: list[MaskFamily] = []
    for pattern, paths in flat.items():
        probe = _spread(paths)
        probed_pairs = pairer.pair(probe).items()
        if sum(_same_shape(read_values, *pair) for pair in probed_pairs) <= len(probe) / 2:
            continue
        pairs, matched = pairer.pair(paths), list(Pattern(pattern).matches(files))
        if len(pairs) >= _MIN_PAIRED * len(paths) and set(matched).isdisjoint(pairs.values()):
            families.append(MaskFamily(pattern, matched, len(set(pairs.values()))))
    # A family with one mask for each sample comes before a wider one that holds it.
    families.sort(key=lambda family: (-family.n_samples, len(family.paths)))
    distinct, taken = [], set[str]()
    for family in families[:1] + sorted(families[1:], key=lambda family: len(family.paths)):
        if not taken.issuperset(family.paths):
            distinct.append(family._replace(paths=[p for p in family.paths if p not in taken]))
            taken.update(family.paths)
    return distinct


def _families(files: Sequence[str]) -> Iterator[tuple[str, list[str]]]:
    """Yield the patterns of a folder, a word or a suffix that some of the files share."""
    folder_pattern = cache(lambda name: f"**/{re.sub(r'\d{3,}', '*', without_part(name))}/**")
    paths_by_pattern = defaultdict(list)
    for path in files:
        *folders, name = path.split("/")
        stem = file_stem(name)
        patterns = list(map(folder_pattern, folders))
        if last := _LAST_WORD.search(stem):
            patterns.append(f"**{last[1]}{last[2]}")
        if first := _FIRST_WORD.match(stem):
            patterns.append(f"**/{first[0]}*")
        if stem.isalpha():
            patterns.append(f"**/{stem}")
        for pattern in dict.fromkeys([*patterns, f"**{suffix_of(name)}"]):
            paths_by_pattern[pattern].append(path)
    for pattern, paths in paths_by_pattern.items():
        # Second masks of a sample, such as x_mask_1, are few.
        is_further_mask = pattern[-1].isdigit() and pattern[:-2] in paths_by_pattern
        if (len(paths) >= _MIN_SHARE * len(files) or is_further_mask) and len(paths) < len(files):
            yield pattern, paths


def _spread(paths: list[str]) -> list[str]:
    positions = np.linspace(0, len(paths) - 1, min(len(paths), _FILES_TO_PROBE)).astype(int)
    return [paths[position] for position in positions]


def _is_flat(values: np.ndarray | None) -> bool:
    if values is None or values.shape[1] < 2:
        return False
    # The ringing of a JPEG is no detail.
    is_coarse = values.dtype == np.uint8 and values.max() > 128
    coarse = (values.astype(np.int16) + 8) // 16 if is_coarse else values
    is_even = (values[:, 1:] == values[:, :-1]).mean() > _FLAT_SHARE - 0.2
    return bool(is_even and (coarse[:, 1:] == coarse[:, :-1]).mean() > _FLAT_SHARE)


def _same_shape(read_values: _ReadValues, mask: str, sample: str) -> bool:
    """Say whether a mask has its sample's size, or that size scaled."""
    mask_values, values = read_values(mask), read_values(sample)
    if mask_values is None or values is None:
        return False
    scales = np.divide(mask_values.shape[:2], values.shape[:2])
    return bool(np.ptp(scales) < 0.01 * scales.max())


def guess_mask_classes(root: Path, family: MaskFamily, modality: Modality) -> list[str]:
    """Name a class for each id that some of the masks hold, or two for masks in black and white.

    Converting the masks checks every one of them against these.
    """
    values: set[int] = set()
    for path in family.paths[:: len(family.paths) // _MASKS_TO_COUNT + 1]:
        with suppress(UnreadableError):
            values.update(
                np.unique(modality.plain_values(root / path)).round().astype(int).tolist()
            )
    ids = values - {255}
    # Soft edges and colours have high values, and class ids have low ones.
    if max(ids, default=0) <= 1 or max(ids) > _MAX_CLASS_ID or (255 in values and len(ids) > 40):
        return ["background", "foreground"]
    return ["background", *(f"class{number}" for number in range(1, max(ids) + 1))]


def find_box_pattern(
    root: Path, n_samples: int, sidecars: Collection[str], tables: Collection[str]
) -> str | None:
    """Return the pattern of the files that look like VOC's, YOLO's or COCO's boxes, if any do."""
    for suffix in (".xml", ".txt"):
        if 2 * sum(path.lower().endswith(suffix) for path in sidecars) > n_samples:
            return f"**{suffix}"
    for path in tables:
        if suffix_of(path) == ".json":
            with (root / path).open("rb") as file:
                if _COCO_START.search(file.read(4096)):
                    return "**.json"
    return None
