"""Find the folder that a file goes to when its sample changes its part."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from posixpath import basename, dirname, join

from foldproof.audit.fix.errors import CannotMoveError
from foldproof.data.fields.hints import without_part
from foldproof.data.reading.reader import Reading


def list_part_folders(reading: Reading) -> dict[str, str]:
    """Return the part of each folder that holds one, by its path from the root."""
    root = reading.raw.root
    folders: dict[str, str] = dict(reading.description.part_folders)
    for part, locations in reading.split.locations.items():
        for location in locations:
            if location.is_dir() and root in location.parents:
                path = location.relative_to(root).as_posix()
                if folders.get(enclosing_folder(path, folders)) != part:
                    folders.setdefault(path, part)
    return folders if reading.split.parts else {}


def enclosing_folder(path: str, folders: Mapping[str, str]) -> str:
    """Return the innermost of `folders` that holds `path`, or "" if none does."""
    while (path := dirname(path)) and path not in folders:
        pass
    return path


class FolderTranslator:
    """Learns how each part spells its folders, as in labels/val/ or testannot/."""

    def __init__(self, folders: Mapping[str, str], files: Mapping[str, Sequence[str]]) -> None:
        """`files` lists, for each sample's path, that path and those of its companions."""
        self._folders = folders
        self._spellings: dict[tuple[str, int, str], Counter[str]] = defaultdict(Counter)
        places = Counter(
            (enclosing_folder(sample, folders), dirname(path))
            for sample, paths in files.items()
            for path in paths
        )
        for (folder, place), count in sorted(places.items()):
            if folder:
                for depth, name, pattern in _patterns(place, folder):
                    self._spellings[folders[folder], depth, pattern][name] += count

    def translate(self, path: str, folder: str, part: str) -> str:
        """Return where `path` lies in `part`, for a file whose sample is in the part `folder`."""
        target = self._counterpart(folder, part)
        is_inside = path.startswith(f"{folder}/")
        n_replaced = folder.count("/") + 1 if is_inside else 0
        shift = target.count("/") - folder.count("/") if is_inside else 0
        names = [target] if is_inside else []
        for depth, name, pattern in list(_patterns(dirname(path), folder))[n_replaced:]:
            spellings = self._spellings[part, depth + shift, pattern]
            if spellings and name not in spellings:
                names.append(spellings.most_common(1)[0][0])
            elif not spellings and not is_inside and basename(folder) in name:
                raise CannotMoveError(f"the {part} part has no folder like {dirname(path)}")
            else:
                names.append(name)
        return join(*names, basename(path)) if names else path

    def _counterpart(self, folder: str, part: str) -> str:
        """Return the folder of `part` that corresponds to `folder`. It may not exist yet."""
        candidates = sorted(path for path, own in self._folders.items() if own == part)
        beside = [path for path in candidates if dirname(path) == dirname(folder)]
        alike = [path for path in beside if without_part(path) == without_part(folder)]
        lie_apart = len(set(map(dirname, self._folders))) == len(self._folders)
        if beside or lie_apart:
            return (alike or beside or candidates)[0]
        # The parts are inside the classes, and this class lacks one.
        return join(dirname(folder), basename(candidates[0]))


def _patterns(place: str, folder: str) -> Iterator[tuple[int, str, str]]:
    """Yield the depth and the name of each folder of `place`, and that name without its part."""
    for depth, name in enumerate(filter(None, place.split("/"))):
        yield depth, name, without_part(name.replace(basename(folder), "*"))
