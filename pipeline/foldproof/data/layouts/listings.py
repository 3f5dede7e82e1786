"""Annotations that name their images: COCO's JSON, and tables."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from posixpath import dirname, join

from foldproof.data.layouts.patterns import Located
from foldproof.data.readers.coco import Coco, read_coco
from foldproof.data.readers.ids import IdFinder
from foldproof.utils.errors import InputError
from foldproof.utils.text import format_list


class Listing[Marks]:
    """`of` gives each image's annotation file and marks; `orphans` are names that fit no image."""

    def __init__(self, images: Iterable[str]) -> None:
        self._finder = IdFinder((path, path) for path in images)
        self.of: dict[str, tuple[str, Marks]] = {}
        self.orphans: list[str] = []

    def add(self, file: Located, written: str, marks: Marks) -> None:
        name = file.in_raw or file.path.name
        found = self._finder.find(written)
        # Each of train/ and valid/ may have its own annotations, and its own 1.jpg.
        for fits in (
            lambda path: path.startswith(join(dirname(name), "")),
            lambda path: dirname(path).rpartition("/")[2] in file.path.stem,
        ):
            found = list(filter(fits, found)) or found
        if not found:
            self.orphans.append(written)
        elif len(found) > 1:
            raise InputError(
                f"{file.path}: expected the name of one image, found '{written}', which fits "
                f"{format_list(found)}. Give each folder a source of its own in params.yaml."
            )
        elif found[0] in self.of:
            raise InputError(
                f"Expected one annotation of {found[0]}, found one in {self.of[found[0]][0]} and "
                f"one in {name}. Narrow the source's pattern to the files that you mean."
            )
        else:
            self.of[found[0]] = (name, marks)

    def require_any(self, files: list[Located]) -> None:
        if not self.of:
            raise InputError(
                f"{files[0].path}: expected the names of the source's images, found "
                f"{format_list(self.orphans, 3) or 'none'}, and none fits. Correct `images`."
            )


def coco_files(files: list[Located]) -> Iterator[tuple[Located, Coco]]:
    """JSON of other kinds is passed over, unless there is nothing else."""
    others: list[Path] = []
    for file in files:
        if coco := read_coco(file.path):
            yield file, coco
        else:
            others.append(file.path)
    if len(others) == len(files):
        raise InputError(
            f"{format_list(others, 3)}: expected COCO's `images`, `annotations` and `categories`, "
            "found other JSON. Export it as COCO."
        )
