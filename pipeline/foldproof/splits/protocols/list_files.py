"""Read the user's lists of samples, which some protocols take as inputs."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from foldproof.data.manifest.tables import Manifest
from foldproof.data.readers.ids import IdFinder
from foldproof.data.readers.lists import read_list
from foldproof.utils.errors import InputError
from foldproof.utils.text import format_count, format_list

# Stands in place of a part, for a list whose lines are read as "<id> <class id, if any>".
PAIRS = "pairs"


class ListFile(NamedTuple):
    """A file in the dataset's curated folder, and the part (or PAIRS) that it lists."""

    name: str
    part: str

    @property
    def key(self) -> str:
        """Return the name that this list has in `SamplePool.listed` and `Split.inputs`."""
        return f"{self.part}: {self.name}"


def read_list_files(
    files: Sequence[ListFile], manifest: Manifest, curated: Path
) -> dict[str, list[str]]:
    """Return the ids (or pairs) that each file lists, by its `key`."""
    if not files:
        return {}
    samples = manifest.samples
    finder = IdFinder(zip(samples.sample_id, samples.rel_path, strict=True))
    return {file.key: _read_list_file(file, manifest, curated, finder) for file in files}


def _read_list_file(
    file: ListFile, manifest: Manifest, curated: Path, finder: IdFinder
) -> list[str]:
    path = curated / file.name
    if not path.is_file() or ".." in Path(file.name).parts or curated not in path.parents:
        raise InputError(
            f"split.lists: expected '{file.name}' inside {curated}, found no such file there. "
            "Copy the list into that folder, where DVC tracks it."
        )
    listed = read_list(path, finder, file.part)
    # A paper's list names images that an incomplete copy of the dataset cannot have.
    may_be_missing = file.part == PAIRS and manifest.info.shortfalls
    if listed.missing and not may_be_missing:
        raise _bad_lines_error(path, listed.missing, "no sample")
    if listed.ambiguous:
        raise _bad_lines_error(path, listed.ambiguous, "several samples")
    if file.part != PAIRS:
        return listed.ids
    class_ids = (str(int(text)) if text.isdecimal() else "" for text in listed.remainders)
    return [f"{id_} {class_id}" for id_, class_id in zip(listed.ids, class_ids, strict=True)]


def _bad_lines_error(path: Path, lines: Mapping[int, str], what_they_name: str) -> InputError:
    examples = format_list((f"line {number}: {text}" for number, text in lines.items()), 3)
    return InputError(
        f"{path}: expected one sample on each line, found {format_count(len(lines), 'line')} "
        f"naming {what_they_name}: {examples}. Write ids or paths as samples.csv does, or remove "
        "those lines."
    )
