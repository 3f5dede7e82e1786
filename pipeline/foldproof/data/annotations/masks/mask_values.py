"""Turn the values of a raw mask into class ids, as its source's `mask_values` says."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from foldproof.data.annotations.masks import IGNORE_ID, IGNORE_NAME
from foldproof.data.annotations.masks.binary import WHITE, BinaryMask, binarise
from foldproof.data.annotations.masks.raw_mask import RawMask, count_values, pack_colours
from foldproof.data.names import name_key
from foldproof.utils.errors import InputError
from foldproof.utils.hashing import hash_value
from foldproof.utils.text import format_list, suggest_name

_BINARY_SETTINGS = ("binary", "inverted")


class DecodedMask(NamedTuple):
    """A mask's class ids, and what might make them wrong."""

    ids: np.ndarray
    # For a mask that was read as binary, the names of its labels. There should be at most one.
    labels: list[str]
    # The names of the values that stand for no class.
    unmapped: list[str]


@dataclass(frozen=True)
class MaskDecoding:
    """The rule by which one source's masks become class ids."""

    # "binary", "inverted", "ids", or "table-" and a hash of `class_ids`. The manifest records it.
    name: str
    # The class id of each grey level, palette index or "r,g,b" colour.
    class_ids: Mapping[str, int]
    # The source's own names for the values that have no class.
    unmapped_names: Mapping[str, str] = field(default_factory=dict)

    @property
    def is_binary(self) -> bool:
        return self.name in _BINARY_SETTINGS

    @classmethod
    def from_legend(
        cls, legend: Mapping[str, tuple[str, str]], classes: Sequence[str]
    ) -> MaskDecoding:
        """Build the rule from each value's name in the source and its class.

        A value without a known class is an error only if a mask uses it.
        """
        known_keys = {IGNORE_NAME, *map(name_key, classes)}
        class_names, unmapped_names = {}, {}
        for value, (source_name, class_name) in legend.items():
            if name_key(class_name) in known_keys:
                class_names[value] = class_name
            else:
                unmapped_names[value] = source_name
        return replace(cls._from_table(class_names, classes), unmapped_names=unmapped_names)

    @classmethod
    def from_setting(
        cls, mask_values: str | Mapping[str, str] | None, classes: Sequence[str]
    ) -> MaskDecoding:
        """Build the rule from a source's `mask_values`. Unset, two classes mean binary masks."""
        if isinstance(mask_values, Mapping):
            return cls._from_table(mask_values, classes)
        name = mask_values or ("binary" if len(classes) == 2 else "ids")
        if name in _BINARY_SETTINGS and len(classes) != 2:
            raise InputError(
                f"params.yaml: expected two `classes` for `mask_values: {name}`, the background "
                f"first, found {format_list(classes)}. Correct one of the two."
            )
        return cls(name, {str(id_): id_ for id_ in (*range(len(classes)), IGNORE_ID)})

    @classmethod
    def _from_table(cls, class_names: Mapping[str, str], classes: Sequence[str]) -> MaskDecoding:
        """Build the rule from the name of each value's class."""
        id_of_key = {IGNORE_NAME: IGNORE_ID}
        id_of_key |= {name_key(name): class_id for class_id, name in enumerate(classes)}
        class_ids = {}
        for value, name in class_names.items():
            if name_key(name) not in id_of_key:
                raise InputError(
                    f"params.yaml: expected one of `classes` or `{IGNORE_NAME}` in `mask_values`, "
                    f"found '{name}'. {suggest_name(name, classes)}"
                )
            class_ids[value.replace(" ", "")] = id_of_key[name_key(name)]
        return cls(f"table-{hash_value(class_ids)[:8]}", class_ids)

    def decode(self, mask: RawMask) -> DecodedMask:
        """Return each pixel's class id. A value without a class gets `IGNORE_ID`."""
        if self.is_binary:
            foreground, labels = _binarise_exact(mask) if mask.is_exact else binarise(mask)
            if self.name == "inverted":
                foreground = ~foreground
            return DecodedMask(foreground.astype(np.uint8), labels, unmapped=[])
        by_colour = any("," in value for value in self.class_ids)
        values = mask.as_seen() if by_colour else mask.values
        if by_colour and values.ndim == 2:
            values = np.dstack([values] * 3)
        names, indices = _index_values(values)
        ids = np.array([self.class_ids.get(name, IGNORE_ID) for name in names], np.uint8)
        unmapped = [
            self.unmapped_names.get(name, name) for name in names if name not in self.class_ids
        ]
        return DecodedMask(ids[indices], labels=[], unmapped=unmapped)


def default_classes(mask_values: Sequence[str | Mapping[str, str] | None]) -> list[str]:
    """Return the classes of a dataset that declares none, from each source's `mask_values`."""
    if "ids" in mask_values:
        raise InputError(
            "params.yaml: expected `classes` for `mask_values: ids`, found none. List them in "
            "the order of their ids, such as `classes: [background, liver, tumour]`."
        )
    tables = [setting for setting in mask_values if isinstance(setting, Mapping)]
    names = [name for table in tables for name in table.values()]
    if not names:
        return ["background", "foreground"]
    name_of_key = {name_key(name): name for name in ["background", *names]}
    return [name for key, name in name_of_key.items() if key != IGNORE_NAME]


def _binarise_exact(mask: RawMask) -> BinaryMask:
    """Take every value but 0 for a label, since the mask has no soft edges."""
    foreground = mask.values != 0
    values = np.unique(mask.values[foreground])
    if len(values) == 1 and values[0] in (1, 255):
        return BinaryMask(foreground, [WHITE])
    return BinaryMask(foreground, [f"{value:g}" for value in values])


def _index_values(values: np.ndarray) -> tuple[list[str], np.ndarray]:
    """Return the name of each value or colour that occurs, and each pixel's index among them."""
    if values.ndim == 3:
        colours, _ = count_values(values.reshape(-1, 3))
        names = [",".join(map(str, colour)) for colour in colours]
        return names, np.searchsorted(pack_colours(colours), pack_colours(values))
    if values.dtype == np.uint8:
        # Counting bytes is much faster than sorting them.
        occurs = np.bincount(values.ravel()) > 0
        indices = (occurs.cumsum() - 1).astype(np.uint8)[values]
        return [str(value) for value in np.flatnonzero(occurs)], indices
    distinct = np.unique(values)
    return [f"{value:g}" for value in distinct], np.searchsorted(distinct, values)
