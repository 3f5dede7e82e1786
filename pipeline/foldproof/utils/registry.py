"""A table of the classes that implement one interface, which other packages can add to."""

from collections.abc import Iterator, Mapping
from pkgutil import resolve_name
lazy from importlib.metadata import entry_points

from foldproof.utils.errors import InputError
from foldproof.utils.text import suggest_name


class Registry[Interface](Mapping[str, type[Interface]]):
    """Maps names to classes, and imports each class when it is first asked for.

    `built_in` gives "module:Class" for each of foldproof's own. An installed package adds one with
    an entry point in `group`, which is how it reaches the processes that DVC starts.
    """

    def __init__(self, noun: str, group: str, built_in: Mapping[str, str]) -> None:
        self._noun = noun
        self._group = group
        self._paths = dict(built_in)
        self._has_entry_points = False

    def __getitem__(self, name: str) -> type[Interface]:
        paths = self._paths if name in self._paths else self._all_paths()
        try:
            return resolve_name(paths[name])
        except (ImportError, AttributeError) as error:
            raise InputError(
                f"Expected the {self._noun} '{name}' at {paths[name]}, found that it cannot be "
                f"imported ({error}). Install its package again, or remove it."
            ) from None

    def __iter__(self) -> Iterator[str]:
        return iter(self._all_paths())

    def __len__(self) -> int:
        return len(self._all_paths())

    def require(self, name: str) -> type[Interface]:
        """Return the class called `name`, or raise an error that lists the known ones."""
        if name not in self:
            raise InputError(
                f"Expected a known {self._noun}, found '{name}'. {suggest_name(name, self)} If "
                "another package provides it, install that."
            )
        return self[name]

    def _all_paths(self) -> dict[str, str]:
        if not self._has_entry_points:
            for entry_point in sorted(entry_points(group=self._group), key=lambda e: e.name):
                self._paths.setdefault(entry_point.name, entry_point.value)
            self._has_entry_points = True
        return self._paths
