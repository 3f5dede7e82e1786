"""Modalities: what a sample is made of. To add one, implement `Modality` and list it here."""

from collections import Counter
from collections.abc import Iterable

from foldproof.data.readers.ids import suffix_of
from foldproof.utils.registry import Registry
lazy from foldproof.data.modalities.base import Modality

MODALITIES: Registry[Modality] = Registry(
    "modality",
    "foldproof.modalities",
    {
        "image": f"{__name__}.image.modality:ImageModality",
        "text": f"{__name__}.text.modality:TextModality",
        "values": f"{__name__}.values:ValuesModality",
        "signal": f"{__name__}.signal.modality:SignalModality",
        "volume": f"{__name__}.volume.modality:VolumeModality",
        "file": f"{__name__}.file:FileModality",
        "dicom": f"{__name__}.dicom.modality:DicomModality",
        "dicom-series": f"{__name__}.dicom.series:DicomSeriesModality",
        "video": f"{__name__}.video.modality:VideoModality",
        "video-frames": f"{__name__}.video.frames:VideoFramesModality",
    },
)
# What a source holds unless its files or settings say otherwise. The general recipes assume it.
DEFAULT_MODALITY = "image"
# The reader tries these on the files' first bytes. Each also takes pictures among its files.
BY_CONTENT = ("dicom", "video")
# Files with these suffixes are more often notes or lists than samples.
_DOUBTFUL_SUFFIXES = (".txt", ".csv", ".tsv")


def get_modality(name: str) -> Modality:
    return MODALITIES.require(name)()


def read_as(name: str) -> str:
    """Return the modality that tasks and baselines take this one for: `image` for `dicom`."""
    return MODALITIES[name].read_as or name


def detect_modality(paths: Iterable[str], are_samples: bool = False) -> str | None:
    """Return the modality that most of `paths` belong to by their suffixes, if any does.

    Text files and tables count only if the paths are known to be samples.
    """
    suffixes = Counter(map(suffix_of, paths))
    if not are_samples:
        for suffix in _DOUBTFUL_SUFFIXES:
            del suffixes[suffix]
    best_name, best_count = None, 0
    # Lazily, so that a folder of images need not import the other modalities.
    for name in MODALITIES:
        if MODALITIES[name].is_known_by_content:
            continue
        count = sum(suffixes[suffix] for suffix in MODALITIES[name].suffixes)
        if count > best_count:
            best_name, best_count = name, count
        if 2 * best_count > suffixes.total():
            break
    return best_name
