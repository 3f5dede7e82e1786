"""Find the files that a source's settings name, and explain it when there are none."""

from collections.abc import Callable
from pathlib import Path
from posixpath import dirname
from typing import NamedTuple

from foldproof.data.layouts.patterns import Match, Pattern
from foldproof.data.layouts.walk import RawFolder
from foldproof.data.readers.ids import is_image
from foldproof.utils.errors import InputError
from foldproof.utils.text import format_list


class SourceFile(NamedTuple):
    """A table or an annotation file, in the raw folder or among the user's curated files."""

    path: Path
    # Its path from the raw folder, or "" for a curated file.
    rel_path: str

    @classmethod
    def in_raw_folder(cls, raw: RawFolder, rel_path: str) -> SourceFile:
        return cls(raw.root / rel_path, rel_path)

    @property
    def name(self) -> str:
        """Return what the manifest calls the file."""
        return self.rel_path or self.path.name


def raw_paths_of(files: list[SourceFile]) -> list[str]:
    """Return the path from the raw folder of each file that lies in it."""
    return [file.rel_path for file in files if file.rel_path]


def find_source_files(pattern: str, key: str, raw: RawFolder, curated: Path) -> list[SourceFile]:
    """Return the curated file that `pattern` names, or else the raw files that it matches.

    `key` is the setting that holds the pattern, for the error message.
    """
    curated_file = curated / pattern
    stays_inside = ".." not in Path(pattern).parts and curated in curated_file.parents
    if stays_inside and curated_file.is_file():
        return [SourceFile(curated_file, "")]
    paths = [pattern] if pattern in raw.files else list(Pattern(pattern).matches(raw.files))
    if not paths:
        raise InputError(
            f"Expected {pattern} in {raw.root} or {curated}, found no such file. Correct the "
            f"source's `{key}` in params.yaml."
        )
    return [SourceFile.in_raw_folder(raw, path) for path in paths]


def find_list_files(pattern: str, raw: RawFolder) -> list[Path]:
    """Return the download's own lists of samples that match `pattern`, or raise if none does."""
    matches = Pattern(pattern).matches(raw.files)
    if not matches:
        raise InputError(
            f"{raw.root}: expected a list at '{pattern}', found none. Give the folder that "
            "holds it to --from too."
        )
    return [raw.root / path for path in matches]


def require_matches(
    pattern: str,
    key: str,
    raw: RawFolder,
    is_candidate: Callable[[str], bool],
    error: type[InputError] = InputError,
    noun: str = "",
) -> dict[str, Match]:
    """Return the raw files that pass `is_candidate` and match `pattern`, or raise `error`.

    The message names the setting `key`, and calls the missing files `noun` if that is given.
    """
    candidates = list(filter(is_candidate, raw.files))
    matches = Pattern(pattern).matches(candidates)
    if not matches:
        raise error(describe_no_match(pattern, key, raw, candidates, noun))
    return matches


def describe_no_match(
    pattern: str, key: str, raw: RawFolder, candidates: list[str], noun: str = ""
) -> str:
    """Return the message for a pattern that matches nothing, with examples of what is there."""
    first_by_folder = {dirname(path): path for path in reversed(candidates or raw.files)}
    examples = list(reversed(first_by_folder.values()))
    if examples:
        kind = "images" if all(map(is_image, examples)) else "files"
        present = f"{kind} such as {format_list((f"'{path}'" for path in examples), 3)}"
    else:
        present = "no files"
    return (
        f"{raw.root}: expected {noun or key} at '{pattern}', found {present}. "
        f"Correct the folder, or the source's `{key}` pattern. Name what a subfolder is, "
        "as in 'images/{patient}/*'."
    )
