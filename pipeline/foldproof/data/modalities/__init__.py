"""What a sample is made of. Add a new kind to `MediumName`, in a file of that name."""

from collections import Counter
from collections.abc import Iterable
from importlib import import_module
from typing import Literal

from foldproof.data.modalities.base import Modality
from foldproof.data.readers import ids

MediumName = Literal["image", "text", "values", "signal", "volume", "file"]
_SUFFIXES: dict[MediumName, tuple[str, ...]] = {
    "image": ids.IMAGE_SUFFIXES,
    "text": (".txt",),
    "signal": (*ids.SOUND_SUFFIXES, *ids.ARRAY_SUFFIXES, ".csv", ".tsv"),
    "volume": ids.VOLUME_SUFFIXES,
    "file": ids.UNDECODED_SUFFIXES,
}
# More often a note or a list than a sample.
_DOUBTFUL = (".txt", ".csv", ".tsv")


def medium_named(name: str) -> Modality:
    return import_module(
        f"{__name__}.{name}" + ".modality" * (name not in ("values", "file"))
    ).MEDIUM


def suffixes_of(name: MediumName) -> tuple[str, ...]:
    """An undecoded file may have any, or none."""
    return ("",) if name == "file" else _SUFFIXES.get(name, ())


def detect_modality(paths: Iterable[str], are_samples: bool = False) -> MediumName | None:
    """What most of the files with a known suffix are."""
    suffixes = Counter(map(ids.suffix_of, paths))
    counts = {
        name: sum(suffixes[each] for each in own if are_samples or each not in _DOUBTFUL)
        for name, own in _SUFFIXES.items()
    }
    return max(counts, key=counts.__getitem__) if any(counts.values()) else None
