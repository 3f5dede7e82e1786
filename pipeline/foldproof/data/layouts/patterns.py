"""Path patterns such as "{domain}/{class}/*", which select files and capture parts of paths."""

import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

from foldproof.data.layouts.roles import FIELD
from foldproof.data.readers.ids import normalize_unicode, without_suffix
from foldproof.data.readers.tables import column_key

_PLACEHOLDER = re.compile(r"(\{[^{}/]+\}|\*\*/|\*\*|\*)")
_WILDCARD_REGEXES = {"**/": "((?:.*/)?)", "**": "(.*)", "*": "([^/]*)"}


class Match(NamedTuple):
    """What a pattern captured from one path."""

    fields: dict[str, str]
    wildcards: tuple[str, ...]
    # The stretch of the path from the first captured character to the last.
    varying: str


class Pattern:
    """A glob with named fields.

    `{field}` and `*` stay within one name, and `**` crosses folders. Letter case is ignored.
    A file's suffix is never captured, and a pattern without a suffix matches any.

    >>> Pattern("{domain}/{patient}_*").match("north/007_left_eye.png").fields
    {'domain': 'north', 'patient': '007'}
    """

    def __init__(self, text: str) -> None:
        text = normalize_unicode(text).replace("\\", "/").removeprefix("./")
        stem = text.removesuffix(".*") if text.endswith(".*") else without_suffix(text)
        self._suffix = text[len(stem) :].lower().removesuffix(".*")
        self.fields: list[str] = []
        # Splitting gives literal text and placeholders in turn.
        pieces = _PLACEHOLDER.split(stem)
        pieces[0::2] = [re.escape(literal) for literal in pieces[0::2]]
        pieces[1::2] = [
            _WILDCARD_REGEXES.get(placeholder) or self._add_field(placeholder)
            for placeholder in pieces[1::2]
        ]
        self._regex = re.compile("".join(pieces), re.IGNORECASE | re.DOTALL)
        field_groups = self._regex.groupindex.values()
        self._wildcard_groups = [
            group for group in range(1, self._regex.groups + 1) if group not in field_groups
        ]

    def _add_field(self, placeholder: str) -> str:
        """Record a `{field}` and return its regex. A repeated field must repeat its value."""
        name = column_key(FIELD.findall(placeholder)[0])
        if name in self.fields:
            return f"(?P=f{self.fields.index(name)})"
        self.fields.append(name)
        return f"(?P<f{len(self.fields) - 1}>[^/]+?)"

    def match(self, path: str) -> Match | None:
        """Return what the pattern captures from `path`, or None if it does not match."""
        stem = without_suffix(normalize_unicode(path))
        captured = self._regex.fullmatch(stem)
        if not captured or not path.lower().endswith(self._suffix):
            return None
        fields = dict(zip(self.fields, captured.groupdict().values(), strict=True))
        wildcards = tuple(captured[group] for group in self._wildcard_groups)
        last_group = self._regex.groups
        varying = stem[captured.start(1) : captured.end(last_group)] if last_group else ""
        return Match(fields, wildcards, varying)

    def matches(self, paths: Iterable[str]) -> dict[str, Match]:
        """Return the paths that match, each with what was captured from it."""
        return {path: match for path in paths if (match := self.match(path))}


def match_any(patterns: Iterable[str], paths: Collection[str]) -> set[str]:
    """Return the paths that one of `patterns` matches, names exactly, or names a folder of."""
    texts = [text.removeprefix("./").rstrip("/") for text in patterns]
    if not texts:
        return set()
    names = set(texts)
    folders = tuple(f"{text}/" for text in texts)
    matched = {path for path in paths if path in names or path.startswith(folders)}
    return matched.union(*(Pattern(text).matches(paths) for text in texts if "*" in text))
