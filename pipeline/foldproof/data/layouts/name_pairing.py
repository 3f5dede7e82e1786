"""Pair annotation files with samples by their names alone, wherever they lie."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cache
from posixpath import basename, dirname
from typing import NamedTuple

from foldproof.data.layouts.path_fields import file_stem
from foldproof.utils.errors import InputError
from foldproof.utils.words import words_of

_SEPARATOR = re.compile(r"[\W_]+")
_NUMBER = re.compile(r"\d+")
# An annotation's name may add this many pieces to its sample's, as in _gtFine_labelIds.
_MAX_ADDED_PIECES = 3
_MAX_RIVALS = 50
_FILES_TO_PROBE = 40
# Stands for every folder in an index of samples.
_ANYWHERE = ""

type _Key = tuple[str, ...]


class _Way(NamedTuple):
    """One way to compare names: a sample's key, and the keys that its annotation may have."""

    key_of_sample: Callable[[_Key], _Key]
    keys_of_annotation: Callable[[_Key], Iterable[_Key]]


class NamePairer:
    """Finds the sample of an annotation file."""

    def __init__(self, samples: Collection[str]) -> None:
        self._pieces = {path: _pieces(path) for path in samples}
        self._index = cache(self._build_index)
        self._likeness = cache(_likeness)

    def pair(self, annotations: Collection[str]) -> dict[str, str]:
        """Return the sample of each annotation that has one, by the way that pairs the most."""
        probe = list(annotations)[:: len(annotations) // _FILES_TO_PROBE + 1]
        best_count, best_way = 0, _WAYS[0]
        for way in _WAYS:
            count = len(set(self._pair(probe, way).values()))
            if count > best_count:
                best_count, best_way = count, way
            if best_count > 0.9 * len(probe):
                break
        return self._pair(annotations, best_way) if best_count else {}

    def _build_index(self, way: _Way) -> dict[tuple[_Key, str], list[str]]:
        """List the samples by their key, and by their key together with each of their folders."""
        index = defaultdict(list)
        for path, pieces in self._pieces.items():
            if key := way.key_of_sample(pieces):
                for folder in {_ANYWHERE, *path.split("/")[:-1]}:
                    index[key, folder].append(path)
        return dict(index)

    def _pair(self, annotations: Iterable[str], way: _Way) -> dict[str, str]:
        index, pairs = self._index(way), {}
        for path in annotations:
            keys = (
                key for key in way.keys_of_annotation(_pieces(path)) if (key, _ANYWHERE) in index
            )
            if key := next(keys, None):
                # The rarest of its folders, such as that of its case, leaves the fewest rivals.
                lists = (index.get((key, folder)) for folder in (_ANYWHERE, *path.split("/")[:-1]))
                if sample := self._nearest(path, min(filter(None, lists), key=len)):
                    pairs[path] = sample
        return pairs

    def _nearest(self, annotation: str, samples: list[str]) -> str | None:
        """Return the sample whose folder is the most like the annotation's, unless two are."""
        if len(samples) > _MAX_RIVALS:
            return None
        first_by_folder = {dirname(path): path for path in reversed(samples)}
        likeness = {
            folder: self._likeness(dirname(annotation), folder) for folder in first_by_folder
        }
        best = max(likeness.values())
        nearest = [folder for folder in likeness if likeness[folder] == best]
        return first_by_folder[nearest[0]] if len(nearest) == 1 else None


def _likeness(folder: str, other: str) -> tuple[int, int]:
    n_shared_words = sum(word in folder.casefold() for word in words_of(other))
    return len(set(folder.split("/")) & set(other.split("/"))), n_shared_words


def _pieces(path: str) -> _Key:
    return tuple(filter(None, _SEPARATOR.split(file_stem(basename(path)).casefold())))


def _shortened(pieces: _Key) -> Iterable[_Key]:
    """Yield a name, and then what is left without its last pieces, or without its first."""
    yield pieces
    for n_added in range(1, _MAX_ADDED_PIECES + 1):
        yield pieces[:-n_added]
    yield pieces[1:]


def _numbers(pieces: _Key) -> _Key:
    return tuple(number.lstrip("0") or "0" for number in _NUMBER.findall(" ".join(pieces)))


def _without_numbers(pieces: _Key) -> _Key:
    """Give one key to all names without a number, such as image and mask in a case's folder."""
    return () if _numbers(pieces) else ("",)


_WAYS = (
    _Way(tuple, _shortened),
    _Way(lambda pieces: pieces[:-1], _shortened),
    _Way(_numbers, lambda pieces: [_numbers(pieces), _numbers(pieces)[:-1]]),
    _Way(_without_numbers, lambda pieces: [_without_numbers(pieces)]),
)


def require_one_each(sample_by_annotation: Mapping[str, str]) -> dict[str, str]:
    """Return the annotation file of each sample, or raise if a sample has several."""
    annotation_by_sample: dict[str, str] = {}
    for annotation, sample in sample_by_annotation.items():
        if annotation_by_sample.setdefault(sample, annotation) != annotation:
            raise InputError(
                f"Expected one mask for {sample}, found {annotation_by_sample[sample]} and "
                f"{annotation}. Narrow the source's `masks`, or name the others in its `exclude`."
            )
    return annotation_by_sample
