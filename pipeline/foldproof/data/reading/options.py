"""What users can say about their data, to correct the reading or to answer its questions."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from foldproof.data.layouts import SOURCE_KEYS
from foldproof.data.readers.tables import column_key
from foldproof.data.recipes.overrides import apply_overrides, first_key
from foldproof.utils.errors import InputError
from foldproof.utils.parts import Part
from foldproof.utils.text import suggest_name

# As the value of --label or --part, this says that the data has none.
NONE = "none"
_LAYOUT_KEYS = {"images", "files", "masks", "boxes", "table", "layout", "sources", "lists"}


@dataclass(frozen=True)
class ReadOptions:
    """The options that `audit`, `fix` and `add` share. Each is named after its flag."""

    # From --train, --val and --test: each part's folders, list files or tables.
    parts: Mapping[Part, Sequence[Path]] = field(default_factory=dict)
    group: Sequence[str] = ()
    not_group: Sequence[str] = ()
    path: str | None = None
    label: str | None = None
    part: str | None = None
    ignore: Sequence[str] = ()
    # The user's tables of group ids, and of verdicts on pairs.
    groups: Path | None = None
    pairs: Path | None = None
    images: str | None = None
    recipe: str | None = None
    overrides: Sequence[str] = ()

    @property
    def corrects_fields(self) -> bool:
        """Whether any option gives a field its role, or leaves files out."""
        return any((self.group, self.not_group, self.path, self.label, self.part, self.ignore))

    @property
    def names_layout(self) -> bool:
        """Whether a recipe, a pattern or --set says which files are the samples."""
        keys = set(map(first_key, self.overrides))
        return bool(self.recipe or self.images or keys & _LAYOUT_KEYS)

    def source_overrides(self) -> dict[str, Any]:
        """Return the keys that --set gives the first source."""
        source: dict[str, Any] = {}
        own = [text for text in self.overrides if first_key(text) in SOURCE_KEYS]
        apply_overrides({"sources": [source]}, {}, own)
        return source

    def as_arguments(self) -> list[str]:
        """Return the options as a command line has them."""
        values: dict[str, Any] = {**vars(self), "set": self.overrides}
        del values["parts"], values["overrides"]
        values = {str(part): paths for part, paths in self.parts.items()} | values
        arguments = []
        for name, value in values.items():
            if value:
                items = value if isinstance(value, list | tuple) else [value]
                texts = [short_path(item) if isinstance(item, Path) else item for item in items]
                arguments += [f"--{name.replace('_', '-')}", *texts]
        return arguments


class Question(NamedTuple):
    """Something that was not understood, and that could hide a leak."""

    # A key of the catalogue of findings.
    code: str
    message: str
    # The option for each answer.
    advice: str
    names: Sequence[str] = ()


def short_path(path: Path) -> str:
    """Return a path as it would be typed: from the current folder, if it lies in that."""
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def resolve_field(flag: str, name: str, fields: Collection[str]) -> str:
    """Return the field that a user means by `name`, or raise an error that lists the fields."""
    for spelling in (column_key(name), f"{column_key(name)}#"):
        if spelling in fields:
            return spelling
    raise InputError(
        f"{flag}: expected a column or a piece of the path, found '{name}'. "
        + suggest_name(column_key(name), fields)
    )


def field_template(flag: str, name: str, fields: Collection[str]) -> str:
    """Return the template of a field, or of several that are joined by +, such as site+number."""
    names = [name] if column_key(name) in fields else name.split("+")
    return "/".join(f"{{{resolve_field(flag, piece, fields)}}}" for piece in names)
