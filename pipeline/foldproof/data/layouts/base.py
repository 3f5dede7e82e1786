"""What every raw layout gives."""

from abc import abstractmethod
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from pydantic import Field, field_validator

from foldproof.data.annotations import DEFAULT_ANNOTATION
from foldproof.data.annotations.boxes import ImageBoxes
from foldproof.data.annotations.masks import IGNORE_NAME
from foldproof.data.annotations.masks.convert import MaskInputs
from foldproof.data.annotations.masks.shapes import Shapes
from foldproof.data.layouts.walk import RawFolder
from foldproof.data.modalities import DEFAULT_MODALITY, MODALITIES
from foldproof.data.names import name_key
from foldproof.utils.errors import InputError
from foldproof.utils.settings import Settings
from foldproof.utils.text import suggest_name

ONE_DOMAIN = "all"


class Entry(NamedTuple):
    """One sample, as a layout lists it."""

    sample_id: str
    rel_path: str
    # One name for each level of the domain hierarchy.
    domain: tuple[str, ...]
    label: str
    # The part that the download itself puts the sample in, or "".
    split: str
    # The path of its annotation file, and what has been read of the annotation so far.
    annotation: str = ""
    annotation_data: MaskInputs | Shapes | ImageBoxes | None = None
    # For a row of a table that holds the sample itself: its text or values, and its line.
    content: str | np.ndarray | None = None
    line: int | None = None
    # Its value for each kind of id, such as "id:patient".
    group_ids: Mapping[str, str] = {}
    tracklet: str | None = None
    rate: str | None = None

    @property
    def optional_columns(self) -> dict[str, str]:
        """The cells of the manifest that only some layouts give."""
        line = None if self.line is None else str(self.line)
        cells = {"tracklet": self.tracklet, "rate": self.rate, **self.group_ids, "line": line}
        return {name: value for name, value in cells.items() if value is not None}


class NoFilesError(InputError):
    """No file in the raw folder fits a source."""


@dataclass(frozen=True)
class SourceContents:
    """A source's entries. `levels` names the parts of their domains, outermost first.

    `shared_files` were read besides each sample's own file and annotation. `classes` are those
    that the annotations declare, each with its COCO id if it has one.
    """

    entries: list[Entry]
    levels: list[str]
    other_files: Collection[str] = ()
    unused_fields: Collection[str] = ()
    annotation: str = DEFAULT_ANNOTATION
    orphans: Collection[str] = ()
    modality: str = DEFAULT_MODALITY
    shared_files: Collection[str] = ()
    classes: Mapping[str, int | None] = field(default_factory=dict)
    value_columns: Collection[str] = ()


class Source(Settings):
    """A role is a template over the layout's fields, such as "{site}/{camera}", or fixed text."""

    name: str | None = None
    input: str | None = None
    id: str | None = None
    domain: str | None = None
    label: str | None = Field(None, alias="class")
    group: str | list[str] | None = None
    split: str | None = None
    tracklet: str | None = None
    rate: str | None = None
    # Whether to pass over the ids that an earlier source has, which is otherwise an error.
    fills_in: bool = False
    class_map: dict[str, str] = Field(default_factory=dict)
    mask_values: Literal["binary", "inverted", "ids"] | dict[str, str] | None = None
    mask_frame: Literal["upright", "stored"] | None = None

    @field_validator("input")
    @classmethod
    def _modality_is_known(cls, name: str | None) -> str | None:
        if name is not None and name not in MODALITIES:
            raise ValueError(f"unknown input '{name}'. {suggest_name(name, MODALITIES)}")
        return name

    @property
    def display_name(self) -> str:
        return self.name or self.describe()

    def mapped(self, name: str) -> str:
        """The dataset's class for one of this source's names, or `IGNORE_NAME`."""
        if not self.class_map:
            return name
        found = (to for key, to in self.class_map.items() if name_key(key) == name_key(name))
        meant = self.class_map.get(name) or next(found, name)
        return IGNORE_NAME if name_key(meant) == IGNORE_NAME else meant

    def require_known(self, names: Collection[str]) -> None:
        """A key of `class_map` may be for data that is not here, unless it looks mistyped."""
        keys, known = set(map(name_key, self.class_map)), {name_key(name): name for name in names}
        for key in (key for key in self.class_map if name_key(key) not in known):
            if near := get_close_matches(name_key(key), sorted(known.keys() - keys), 1, 0.75):
                raise InputError(
                    f"params.yaml: expected one of the source's names in `class_map`, found "
                    f"'{key}'. Did you mean '{known[near[0]]}'? If not, remove it."
                )

    @abstractmethod
    def read(self, raw: RawFolder, curated: Path) -> SourceContents: ...

    @abstractmethod
    def describe(self) -> str: ...
