"""A source's `mask_values`: how the values of its annotations become class ids."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from foldproof.data.annotations.masks import IGNORE_ID, IGNORE_NAME
from foldproof.data.annotations.masks.binary import WHITE, Binary, binarised
from foldproof.data.annotations.masks.raw_mask import RawMask, colour_codes, tally
from foldproof.data.names import name_key
from foldproof.utils.errors import InputError
from foldproof.utils.hashing import hash_value
from foldproof.utils.text import format_list, suggest_name

_TWO_VALUED = ("binary", "inverted")


class Read(NamedTuple):
    """`labels` are a two-valued mask's; `unknown` values have no class."""

    ids: np.ndarray
    labels: list[str]
    unknown: list[str]


@dataclass(frozen=True)
class MaskDecoding:
    """`table` gives the class id of each grey level, palette index or `r,g,b` colour."""

    kind: str
    table: Mapping[str, int]
    # The source's own names for values that have no class.
    unmapped: Mapping[str, str] = field(default_factory=dict)

    @property
    def is_two_valued(self) -> bool:
        return self.kind in _TWO_VALUED

    @classmethod
    def of_legend(
        cls, legend: Mapping[str, tuple[str, str]], classes: Sequence[str]
    ) -> MaskDecoding:
        """A name without a class matters only if a mask uses it."""
        known = {IGNORE_NAME, *map(name_key, classes)}
        meanings = {
            value: meant for value, (_, meant) in legend.items() if name_key(meant) in known
        }
        unmapped = {value: name for value, (name, _) in legend.items() if value not in meanings}
        return replace(cls.of(meanings, classes), unmapped=unmapped)

    @classmethod
    def of(cls, given: str | Mapping[str, str] | None, classes: Sequence[str]) -> MaskDecoding:
        if isinstance(given, Mapping):
            ids = {IGNORE_NAME: IGNORE_ID} | {name_key(name): n for n, name in enumerate(classes)}
            for name in (name for name in given.values() if name_key(name) not in ids):
                raise InputError(
                    f"params.yaml: expected one of `classes` or `{IGNORE_NAME}` in `mask_values`, "
                    f"found '{name}'. {suggest_name(name, classes)}"
                )
            table = {key.replace(" ", ""): ids[name_key(name)] for key, name in given.items()}
            return cls(f"table-{hash_value(table)[:8]}", table)
        kind = given or ("binary" if len(classes) == 2 else "ids")
        if kind in _TWO_VALUED and len(classes) != 2:
            raise InputError(
                f"params.yaml: expected two `classes` for `mask_values: {kind}`, the background "
                f"first, found {format_list(classes)}. Correct one of the two."
            )
        return cls(kind, {str(number): number for number in (*range(len(classes)), IGNORE_ID)})

    def __call__(self, annotation: RawMask) -> Read:
        if self.is_two_valued:
            foreground, labels = (
                _marked(annotation) if annotation.is_exact else binarised(annotation)
            )
            return Read((foreground ^ (self.kind == "inverted")).astype(np.uint8), labels, [])
        by_colour = any("," in key for key in self.table)
        values = annotation.as_seen() if by_colour else annotation.values
        if by_colour and values.ndim == 2:
            values = np.dstack([values] * 3)
        names, positions = _distinct_values(values)
        ids = np.array([self.table.get(name, IGNORE_ID) for name in names], np.uint8)
        unknown = [self.unmapped.get(name, name) for name in names if name not in self.table]
        return Read(ids[positions], [], unknown)


def _marked(annotation: RawMask) -> Binary:
    used = np.unique(annotation.values[annotation.values != 0])
    labels = [WHITE if len(used) == 1 and value in (1, 255) else f"{value:g}" for value in used]
    return Binary(annotation.values != 0, labels)


def default_classes(readings: Sequence[str | Mapping[str, str] | None]) -> list[str]:
    """The classes of a dataset that declares none."""
    if "ids" in readings:
        raise InputError(
            "params.yaml: expected `classes` for `mask_values: ids`, found none. List them in "
            "the order of their ids, such as `classes: [background, liver, tumour]`."
        )
    named = [name for given in readings if isinstance(given, Mapping) for name in given.values()]
    names = {
        name_key(name): name for name in ["background", *named] if name_key(name) != IGNORE_NAME
    }
    return list(names.values()) if named else ["background", "foreground"]


def _distinct_values(values: np.ndarray) -> tuple[list[str], np.ndarray]:
    """The name of each value that occurs, and each pixel's position among them."""
    if values.ndim == 3:
        used = tally(values.reshape(-1, 3))[0]
        names = [",".join(map(str, colour)) for colour in used]
        return names, np.searchsorted(colour_codes(used), colour_codes(values))
    if values.dtype == np.uint8:
        occurs = np.bincount(values.ravel()) > 0
        positions = (occurs.cumsum() - 1).astype(np.uint8)[values]
        return [str(value) for value in np.flatnonzero(occurs)], positions
    used = np.unique(values)
    return [f"{value:g}" for value in used], np.searchsorted(used, values)
