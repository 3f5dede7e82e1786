"""Path patterns, and pairing images with their masks by what the patterns capture."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from foldproof.data.layouts.roles import FIELD
from foldproof.data.layouts.walk import RawFolder
from foldproof.data.readers.ids import is_image, normalize_unicode, without_suffix
from foldproof.data.readers.tables import column_key
from foldproof.utils.errors import InputError
from foldproof.utils.text import format_list

_TOKEN = re.compile(r"(\{[^{}/]+\}|\*\*/|\*\*|\*)")
_WILDCARDS = {"**/": "((?:.*/)?)", "**": "(.*)", "*": "([^/]*)"}
_WORD = re.compile(r"[^\W\d_]+|\d+|.", re.DOTALL)


class Match(NamedTuple):
    """`varying` is the path from its first captured letter to its last."""

    fields: dict[str, str]
    wildcards: tuple[str, ...]
    varying: str


class Pattern:
    """`{field}` and `*` stay within one name; `**` crosses folders. Letter case is ignored.

    A file's suffix is never captured, and any suffix fits a pattern that states none.

    >>> Pattern("{domain}/{patient}_*").match("north/007_left_eye.png").fields
    {'domain': 'north', 'patient': '007'}
    """

    def __init__(self, text: str) -> None:
        self.text = text
        text = normalize_unicode(text).replace("\\", "/").removeprefix("./")
        stem = text[:-2] if text.endswith(".*") else without_suffix(text)
        self._suffix = text[len(stem) :].lower().removesuffix(".*")
        self.fields: list[str] = []
        pieces = _TOKEN.split(stem)
        pieces[0::2] = [re.escape(literal) for literal in pieces[0::2]]
        pieces[1::2] = [_WILDCARDS.get(token) or self._field(token) for token in pieces[1::2]]
        self._regex = re.compile("".join(pieces), re.IGNORECASE | re.DOTALL)
        named = self._regex.groupindex.values()
        self._wildcards = [n for n in range(1, self._regex.groups + 1) if n not in named]

    def _field(self, token: str) -> str:
        if (name := column_key(FIELD.findall(token)[0])) in self.fields:
            return f"(?P=f{self.fields.index(name)})"
        self.fields.append(name)
        return f"(?P<f{len(self.fields) - 1}>[^/]+?)"

    def match(self, path: str) -> Match | None:
        found = self._regex.fullmatch(without_suffix(normalize_unicode(path)))
        if not found or not path.lower().endswith(self._suffix):
            return None
        fields = dict(zip(self.fields, found.groupdict().values(), strict=True))
        varying = (
            found.string[found.start(1) : found.end(found.re.groups)] if found.groups() else ""
        )
        return Match(fields, tuple(found[number] for number in self._wildcards), varying)

    def matches(self, paths: Iterable[str]) -> dict[str, Match]:
        return {path: found for path in paths if (found := self.match(path))}

    def lists_in(self, raw: RawFolder) -> list[str]:
        if not (found := list(self.matches(raw.files))):
            raise InputError(
                f"{raw.root}: expected a list at '{self.text}', found none. Give the folder that "
                "holds it to --from too."
            )
        return found


class Located(NamedTuple):
    """`in_raw` is its path from the raw folder, and empty for a curated file."""

    path: Path
    in_raw: str


def located(text: str, key: str, raw: RawFolder, curated: Path) -> list[Located]:
    """The curated file that a source's `key` names, or else the raw ones that it fits."""
    own = curated / text
    if ".." not in Path(text).parts and curated in own.parents and own.is_file():
        return [Located(own, "")]
    if not (found := [text] if text in raw.files else list(Pattern(text).matches(raw.files))):
        raise InputError(
            f"Expected {text} in {raw.root} or {curated}, found no such file. Correct the "
            f"source's `{key}` in params.yaml."
        )
    return [Located(raw.root / path, path) for path in found]


def matching(
    raw: RawFolder,
    key: str,
    pattern: str,
    is_candidate: Callable[[str], bool],
    error: type[InputError] = InputError,
    noun: str = "",
) -> dict[str, Match]:
    candidates = list(filter(is_candidate, raw.files))
    if not (found := Pattern(pattern).matches(candidates)):
        folders = {path.rpartition("/")[0]: path for path in reversed(candidates or raw.files)}
        examples = format_list((f"'{path}'" for path in reversed(folders.values())), 3)
        kind = "images" if all(map(is_image, folders.values())) else "files"
        others = f"{kind} such as {examples}" if examples else "no files"
        raise error(
            f"{raw.root}: expected {noun or key} at '{pattern}', found {others}. "
            f"Correct the folder, or the source's `{key}` pattern. Name what a subfolder is, "
            "as in 'images/{patient}/*'."
        )
    return found


def pair(images: Mapping[str, Match], masks: Mapping[str, Match]) -> dict[str, str]:
    """The mask of each image that has one, by the first of `_keys` on which any two agree."""
    for image_keys, mask_keys in _keys(list(images.values()), list(masks.values())):
        fitting: dict[str, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
        for side, (paths, keys) in enumerate(((images, image_keys), (masks, mask_keys))):
            for path, key in zip(paths, keys, strict=True):
                fitting[key.casefold()][side].append(path)
        pairs = [found for key, found in fitting.items() if key and all(found)]
        for own_images, own_masks in pairs:
            if len(own_images) + len(own_masks) > 2:
                raise InputError(
                    f"Expected one mask for one image, found {format_list(own_masks)} for "
                    f"{format_list(own_images)}. Narrow the source's `images` or `masks` pattern, by a "
                    "suffix or by a field such as {name} in both."
                )
        if pairs:
            return {image: mask for [image], [mask] in pairs}
    return {}


def _keys(images: list[Match], masks: list[Match]) -> Iterator[list[list[str]]]:
    yield [[each.varying for each in side] for side in (images, masks)]
    shared = [name for name in images[0].fields if name in masks[0].fields]
    by_wildcards = len(images[0].wildcards) == len(masks[0].wildcards)
    yield [
        ["/".join([*(m.fields[n] for n in shared), *m.wildcards * by_wildcards]) for m in side]
        for side in (images, masks)
    ]
    # nnU-Net ends a scan's name with its channel.
    yield [[each.varying.removesuffix("_0000") for each in side] for side in (images, masks)]
    yield [_without_affixes([each.varying for each in side]) for side in (images, masks)]
    # Two downloads side by side differ in their first folder.
    yield [["/".join(m.fields[n] for n in shared) for m in side] for side in (images, masks)]


def _without_affixes(names: list[str]) -> list[str]:
    """Without the words that all names start or end with, but never without a number.

    >>> _without_affixes(["mask_p1_01_gt", "mask_p1_02_gt"])
    ['1_01', '1_02']
    """
    words = [_WORD.findall(name) for name in names]
    for _ in ("start", "end"):
        places = map(set, zip(*words, strict=False))
        common = list(takewhile(lambda found: len(found) == 1 and not min(found).isdigit(), places))
        words = [each[len(common) :][::-1] for each in words]
    return ["".join(each) for each in words]
