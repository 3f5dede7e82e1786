"""Find the folders that hold the parts, and those whose names say nothing."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from posixpath import basename, dirname

from foldproof.data.fields.hints import Hint, hint_of, names_several_parts, parts_named
from foldproof.utils.parts import Part

# For each folder, its subfolders' names and how many samples each holds.
type FolderTree = Mapping[str, Counter[str]]

_GENERIC_FOLDERS = {"images", "image", "imgs", "img", "jpegimages", "frames"}
_UNION = re.compile(r"train\w{0,3}[-_+ ]?(?:and)?[-_]?(?:val|dev)", re.IGNORECASE)
_FOLD = re.compile(r"(?:k?fold|split|cv|run)[-_ ]?\d+", re.IGNORECASE)
_MAX_LISTED_FOLDERS = 4


def folder_tree(paths: Iterable[str]) -> FolderTree:
    tree: dict[str, Counter[str]] = defaultdict(Counter)
    for folder, count in Counter(map(dirname, paths)).items():
        while folder:
            tree[dirname(folder)][basename(folder)] += count
            folder = dirname(folder)
    return dict(sorted(tree.items()))


def find_part_folders(tree: FolderTree) -> dict[str, Part]:
    """Return the part of each folder that holds one.

    A name alone is not enough: among bus/ and car/, train/ is a class.
    """
    found: dict[str, Part] = {}
    lone: dict[str, Part] = {}
    for parent, children in tree.items():
        parts = without_unions(parts_named(children))
        paths = {_join(parent, name): part for name, part in parts.items()}
        is_nested = any(f"{parent}/".startswith(f"{folder}/") for folder in (*found, *lone))
        are_most = 2 * len(parts) >= len(children)
        hold_most = 2 * sum(children[name] for name in parts) >= children.total()
        if names_several_parts(parts):
            if len(parts) == len(children) or (not is_nested and (are_most or hold_most)):
                found |= paths
        elif parts and not is_nested:
            if mirrored := _mirror_of(tree, parent, parts):
                found |= paths | mirrored
            elif len(children) <= 3:
                lone |= paths
    # Parts may also lie apart, as in Final_Training/train and Final_Test/test.
    if not found:
        return lone if names_several_parts(lone) else {}
    has_other_role = any(len(tree[dirname(path)]) > 1 and path not in tree for path in lone)
    names = set(map(basename, found))
    return found | {
        path: part for path, part in lone.items() if basename(path) in names or not has_other_role
    }


def without_unions(parts: Mapping[str, Part]) -> dict[str, Part]:
    """Leave out a name such as trainval, if the parts that it joins are there too."""
    single = {name: part for name, part in parts.items() if not _UNION.search(basename(name))}
    return single if {"train", "val"} & set(single.values()) else dict(parts)


def _mirror_of(tree: FolderTree, parent: str, parts: Mapping[str, Part]) -> dict[str, Part]:
    """Return the one other folder beside a part, if it has the same subfolders."""
    if len(tree[parent]) != 2 or len(parts) != 1:
        return {}
    [(name, part)] = parts.items()
    [other] = tree[parent].keys() - {name}
    inside, beside = (set(tree.get(_join(parent, folder), ())) for folder in (name, other))
    if 2 * len(inside & beside) <= len(inside | beside):
        return {}
    return {_join(parent, other): "test" if part == "train" else "train"}


def _join(parent: str, name: str) -> str:
    return f"{parent}/{name}" if parent else name


def find_other_folds(part_folders: Iterable[str]) -> list[str]:
    """Return all but the first of folders such as fold1/ and fold2/, which each hold a split."""
    parents = sorted(set(map(dirname, part_folders)))
    are_folds = all(_FOLD.fullmatch(basename(parent)) for parent in parents)
    return parents[1:] if are_folds else []


def as_patterns(part_folders: Mapping[str, Part]) -> dict[Part, list[str]]:
    """List each part's folders, with * for their parents where there are many."""
    folders: dict[Part, list[str]] = defaultdict(list)
    for folder, part in part_folders.items():
        folders[part].append(folder)
    for part, paths in folders.items():
        if len(paths) > _MAX_LISTED_FOLDERS:
            patterns = ("*/" * path.count("/") + basename(path) for path in paths)
            folders[part] = list(dict.fromkeys(patterns))
    return dict(folders)


def find_plain_folders(paths: Sequence[str], part_folders: Mapping[str, Part]) -> list[str]:
    """Return the names of folders that never have a sibling, or that are just called images."""
    prefixes = tuple(f"{folder}/" for folder in part_folders)
    # Figures beside the parts must not make the folder that holds the data a class.
    tree = folder_tree([path for path in paths if path.startswith(prefixes)] or paths)
    alone, with_siblings = Counter[str](), set()
    for parent, children in tree.items():
        for name, count in children.items():
            if _join(parent, name) in part_folders:
                continue
            if len(children) == 1 or name.lower() in _GENERIC_FOLDERS:
                alone[name] += count
            else:
                with_siblings.add(name)
    return sorted(
        name
        for name, count in alone.items()
        if name not in with_siblings
        and (
            10 * count >= len(paths)
            or (prefixes and name.isalpha())
            or name.lower() in _GENERIC_FOLDERS
        )
        and hint_of(name) is not Hint.PERSON
        and not name.isdecimal()
    )
