"""What every raw layout gives."""

from abc import abstractmethod
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pydantic import Field

from foldproof.data.annotations.masks import IGNORE_NAME
from foldproof.data.layouts.walk import RawFolder
from foldproof.data.modalities import MediumName
from foldproof.data.names import name_key
from foldproof.utils.errors import InputError
from foldproof.utils.settings import Settings

ONE_DOMAIN = "all"
Target = Literal["classes", "masks", "boxes"]


class Entry(NamedTuple):
    """`marks` are what has been read of its annotation, and `content` its cell in a table.

    `details` become further columns of the manifest, among them one for each kind of id.
    """

    sample_id: str
    rel_path: str
    domain: tuple[str, ...]
    label: str
    split: str
    annotation: str = ""
    marks: Any = None
    content: Any = None
    details: Mapping[str, str] | None = None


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
    target: Target = "classes"
    orphans: Collection[str] = ()
    modality: MediumName = "image"
    shared_files: Collection[str] = ()
    classes: Mapping[str, int | None] = field(default_factory=dict)
    value_columns: Collection[str] = ()


class Source(Settings):
    """A role is a template over the layout's fields, such as "{site}/{camera}", or fixed text."""

    name: str | None = None
    input: MediumName | None = None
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
