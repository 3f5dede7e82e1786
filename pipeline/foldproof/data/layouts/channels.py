"""Recognise nnU-Net's channel files: case_0000.nii.gz and case_0001.nii.gz are one case.

Frames and visits are numbered alike, so the names alone are not enough. Either a dataset.json
lists that many channels, or the masks are named after the cases.
"""

from collections import defaultdict
from collections.abc import Iterable
from posixpath import basename, dirname

from foldproof.data.layouts.walk import RawFolder
from foldproof.data.modalities.volume.channels import split_channel
from foldproof.data.readers.ids import may_be_mask, without_suffix
from foldproof.data.readers.nnunet import DATASET_FILE, read_channel_count

# Without a dataset.json, more files than this for one mask are slices or frames.
_MAX_GUESSED_CHANNELS = 16

# For each case in a folder, its files by their channel numbers.
type _Cases = dict[str, dict[int, str]]


class ChannelFiles:
    """The files among `paths` that are the channels of cases with several."""

    def __init__(self, paths: Iterable[str], raw: RawFolder) -> None:
        # For each case's first file, which stands for it, how many files the case should have.
        self.count_by_first_file: dict[str, int] = {}
        self.later_files: set[str] = set()
        cases_by_folder = _group_cases(paths)
        if not any(len(files) > 1 for cases in cases_by_folder for files in cases.values()):
            return
        counts = _declared_counts(raw) | _counts_with_masks(cases_by_folder, raw)
        for cases in cases_by_folder:
            count = _count_channels(cases)
            if count > 1 and count in counts:
                for files in cases.values():
                    first_file, *later_files = (files[number] for number in sorted(files))
                    self.count_by_first_file[first_file] = count
                    self.later_files.update(later_files)


def _group_cases(paths: Iterable[str]) -> list[_Cases]:
    """Return the cases of each folder in which every file's name ends in a channel number."""
    cases_by_folder: dict[str, _Cases] = defaultdict(lambda: defaultdict(dict))
    other_folders = set()
    for path in paths:
        channel = split_channel(path)
        if channel and channel.number not in cases_by_folder[dirname(path)][channel.case]:
            cases_by_folder[dirname(path)][channel.case][channel.number] = path
        else:
            other_folders.add(dirname(path))
    return [cases for folder, cases in cases_by_folder.items() if folder not in other_folders]


def _count_channels(cases: _Cases) -> int:
    return 1 + max(map(max, cases.values()))


def _declared_counts(raw: RawFolder) -> set[int]:
    paths = (path for path in raw.files if basename(path) == DATASET_FILE)
    return {read_channel_count(raw.root / path) for path in paths}


def _counts_with_masks(cases_by_folder: list[_Cases], raw: RawFolder) -> set[int]:
    """Return the number of channels in each folder where most cases have a mask of their name."""
    names = {basename(without_suffix(path)) for path in raw.files if may_be_mask(path)}
    counts = {
        _count_channels(cases)
        for cases in cases_by_folder
        if 2 * sum(basename(case) in names for case in cases) > len(cases)
    }
    return {count for count in counts if count <= _MAX_GUESSED_CHANNELS}
