"""Know files by their suffixes, and find the sample that a person means by an id or a path."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from pathlib import PurePosixPath
from typing import NamedTuple

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".gif", ".ppm", ".pgm")
VOLUME_SUFFIXES = (".nii", ".nii.gz")
# Pictures that can be read as volumes too: a stack, or the channel files of one slice.
PICTURE_VOLUME_SUFFIXES = (".tif", ".tiff", ".png", ".bmp")
SOUND_SUFFIXES = (".wav", ".flac", ".ogg")
ARRAY_SUFFIXES = (".npy", ".npz")
TABLE_SUFFIXES = (".csv", ".tsv", ".jsonl", ".ndjson", ".parquet")
DICOM_SUFFIXES = (".dcm", ".dicom")
VIDEO_SUFFIXES = (".mp4", ".avi", ".mov", ".mkv", ".webm")
# A source without `input` compares these by their bytes, and loads them as paths.
UNDECODED_SUFFIXES = (*DICOM_SUFFIXES, *VIDEO_SUFFIXES, ".svs", ".edf")
_MASK_SUFFIXES = (*IMAGE_SUFFIXES, ".mat", *VOLUME_SUFFIXES)
_KNOWN_SUFFIXES = (
    *_MASK_SUFFIXES,
    *SOUND_SUFFIXES,
    *ARRAY_SUFFIXES,
    *TABLE_SUFFIXES,
    *UNDECODED_SUFFIXES,
    ".xml",
    ".txt",
    ".json",
)
_KNOWN_SUFFIX = re.compile(f"(?:{'|'.join(map(re.escape, _KNOWN_SUFFIXES))})$", re.IGNORECASE)
_WHOLE_NUMBER = re.compile(r"(\d+)[.,]0+")
_MAX_SUFFIX_LENGTH = max(map(len, _KNOWN_SUFFIXES))


def is_image(path: str) -> bool:
    return path.lower().endswith(IMAGE_SUFFIXES)


def are_file_names(cells: Collection[object]) -> bool:
    """Say whether most cells end as the files of images, sounds, volumes or videos do.

    >>> are_file_names(["a/1.png", "2.WAV", 3]), are_file_names(["1.5", "see a.png below"])
    (True, False)
    """
    suffixes = (*_MASK_SUFFIXES, *SOUND_SUFFIXES, *ARRAY_SUFFIXES, *UNDECODED_SUFFIXES)
    return 2 * sum(str(cell).lower().endswith(suffixes) for cell in cells) > len(cells)


def may_be_mask(path: str) -> bool:
    """Say whether a file has the suffix of an image, a volume or one of SBD's .mat files."""
    return path.lower().endswith(_MASK_SUFFIXES)


def without_suffix(path: str) -> str:
    """Remove a known suffix. Any other ending stays, since it may be part of an id like 1.2.840."""
    suffix = _KNOWN_SUFFIX.search(path, max(0, len(path) - _MAX_SUFFIX_LENGTH))
    return path[: suffix.start()] if suffix else path


def suffix_of(path: str) -> str:
    """Return a file's suffix in lower case, with both parts of .nii.gz."""
    known_suffix = path[len(without_suffix(path)) :]
    return (known_suffix or PurePosixPath(path).suffix).lower()


def normalize_unicode(text: str) -> str:
    """Return `text` with one spelling for accents, which macOS and Linux store differently."""
    return unicodedata.normalize("NFC", text)


def as_typed_plainly(text: str) -> str:
    """Return a name without full-width letters, no-break spaces or a full stop at its end."""
    return unicodedata.normalize("NFKC", text).strip().rstrip(".。") or text


class _PathIndex(NamedTuple):
    """Sample ids by the case-folded ways to write them, each with and without its suffix."""

    # By id or whole path.
    whole: dict[str, list[str]]
    # By path without one or more of its leading folders.
    tails: dict[str, list[str]]


class IdFinder:
    """Finds samples by id, or by a path with more or fewer leading folders and an optional suffix.

    >>> IdFinder([("a", "dogs/1.jpg"), ("b", "cats/1.jpg")]).find("D:\\\\data\\\\Dogs\\\\1.JPG")
    ['a']
    """

    def __init__(self, ids_and_paths: Iterable[tuple[str, str]]) -> None:
        self._path_by_id = {sample_id: normalize_unicode(path) for sample_id, path in ids_and_paths}

    def find(self, written: str) -> list[str]:
        """Return the ids that fit best: none, one, or several if `written` is ambiguous."""
        return self._find_as_written(written) or self._find_respelt(written)

    def _find_respelt(self, written: str) -> list[str]:
        """Try the id without what a keyboard or a spreadsheet may have added, such as 7.0 for 7."""
        plain = as_typed_plainly(written)
        if number := _WHOLE_NUMBER.fullmatch(plain):
            plain = number[1]
        return self._find_as_written(plain) if plain != written else []

    def _find_as_written(self, written: str) -> list[str]:
        written = normalize_unicode(written)
        if written in self._path_by_id:
            return [written]
        path = written.replace("\\", "/").removeprefix("./")
        ids = self._find_ignoring_case(path.casefold())
        if not ids:
            # A sample's own id finds it in another layout too, as VOC's lists do in SBD's folders.
            stem = without_suffix(path.rpartition("/")[2])
            return [stem] if stem in self._path_by_id else []
        exact = [sample_id for sample_id in ids if self._path_by_id[sample_id].endswith(path)]
        return exact or ids

    def _find_ignoring_case(self, folded_path: str) -> list[str]:
        index = self._index
        if ids := index.whole.get(folded_path) or index.tails.get(folded_path):
            return ids
        # The path may start above the raw folder, as an absolute one does.
        return next((index.whole[tail] for tail in _tails(folded_path) if tail in index.whole), [])

    @cached_property
    def _index(self) -> _PathIndex:
        index = _PathIndex(defaultdict(list), defaultdict(list))
        for sample_id, path in self._path_by_id.items():
            folded = path.casefold()
            spellings = {folded, folded.rpartition(".")[0], without_suffix(folded)}
            for spelling in spellings | {sample_id.casefold()}:
                index.whole[spelling].append(sample_id)
            for tail in {tail for spelling in spellings for tail in _tails(spelling)}:
                index.tails[tail].append(sample_id)
        return index


def _tails(path: str) -> Iterator[str]:
    """Yield "b/c" and then "c" for the path "a/b/c"."""
    while path := path.partition("/")[2]:
        yield path
