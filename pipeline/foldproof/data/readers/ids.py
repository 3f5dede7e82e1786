"""Finding the sample that a person means by an id or a path."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import PurePosixPath

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".gif", ".ppm", ".pgm")

VOLUME_SUFFIXES = (".nii", ".nii.gz")
SOUND_SUFFIXES = (".wav", ".flac", ".ogg")
ARRAY_SUFFIXES = (".npy", ".npz")
TABLE_SUFFIXES = (".csv", ".tsv", ".jsonl", ".ndjson", ".parquet")
UNDECODED_SUFFIXES = (".dcm", ".dicom", ".mp4", ".avi", ".mov", ".mkv", ".webm", ".svs", ".edf")
_ANNOTATION_SUFFIXES = (*IMAGE_SUFFIXES, ".mat", *VOLUME_SUFFIXES)
_KNOWN_SUFFIX = re.compile(
    "(?:{})$".format(
        "|".join(
            re.escape(suffix)
            for kinds in (
                *(_ANNOTATION_SUFFIXES, SOUND_SUFFIXES, ARRAY_SUFFIXES, TABLE_SUFFIXES),
                *(UNDECODED_SUFFIXES, (".xml", ".txt", ".json")),
            )
            for suffix in kinds
        )
    ),
    re.IGNORECASE,
)


def is_image(path: str) -> bool:
    return path.lower().endswith(IMAGE_SUFFIXES)


def is_annotation(path: str) -> bool:
    return path.lower().endswith(_ANNOTATION_SUFFIXES)


def without_suffix(path: str) -> str:
    """Only a known suffix goes: the end of an id such as 1.2.840 is none."""
    found = _KNOWN_SUFFIX.search(path, max(0, len(path) - 8))
    return path[: found.start()] if found else path


def suffix_of(path: str) -> str:
    """In small letters, with both parts of .nii.gz."""
    return (path[len(without_suffix(path)) :] or PurePosixPath(path).suffix).lower()


def normalize_unicode(text: str) -> str:
    """One spelling for accents, which macOS and Linux store differently."""
    return unicodedata.normalize("NFC", text)


class IdFinder:
    """Accepts an id, or a path with more or fewer leading folders, with or without its suffix.

    >>> IdFinder([("a", "dogs/1.jpg"), ("b", "cats/1.jpg")]).find("D:\\\\data\\\\Dogs\\\\1.JPG")
    ['a']
    """

    def __init__(self, ids_and_paths: Iterable[tuple[str, str]]) -> None:
        self._paths = {sample_id: normalize_unicode(path) for sample_id, path in ids_and_paths}

    def find(self, written: str) -> list[str]:
        """Every sample that fits best: none, one, or several when `written` is ambiguous."""
        written = normalize_unicode(written)
        if written in self._paths:
            return [written]
        path = written.replace("\\", "/").removeprefix("./")
        whole, endings = self._indexes
        found = whole.get(path.casefold()) or endings.get(path.casefold())
        found = found or next((whole[t] for t in _tails(path.casefold()) if t in whole), [])
        # A sample's own id finds it in another layout too, as VOC's lists do in SBD's folders.
        stem = without_suffix(path.rpartition("/")[2])
        found = found or [stem] * (stem in self._paths)
        exact = [sample_id for sample_id in found if self._paths[sample_id].endswith(path)]
        return exact or found

    @cached_property
    def _indexes(self) -> tuple[dict[str, list[str]], dict[str, list[str]]]:
        whole, endings = defaultdict(list), defaultdict(list)
        for sample_id, path in self._paths.items():
            folded = path.casefold()
            spellings = {folded, folded.rpartition(".")[0], without_suffix(folded)}
            for spelling in spellings | {sample_id.casefold()}:
                whole[spelling].append(sample_id)
            for ending in {tail for spelling in spellings for tail in _tails(spelling)}:
                endings[ending].append(sample_id)
        return whole, endings


def _tails(path: str) -> Iterator[str]:
    while path := path.partition("/")[2]:
        yield path
