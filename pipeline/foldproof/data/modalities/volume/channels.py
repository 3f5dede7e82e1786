"""Read a case whose channels are files of their own, named case_0000, case_0001 and so on."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from foldproof.data.modalities.volume.nifti import Volume, read_volume
from foldproof.data.readers.ids import without_suffix
from foldproof.utils.errors import UnreadableError

_CHANNEL_NAME = re.compile(r"(?P<case>.+)_(?P<number>[0-9]{4})")


class Channel(NamedTuple):
    """The pieces of a channel file's path."""

    case: str
    number: int
    suffix: str


def split_channel(path: str) -> Channel | None:
    """Return the case and the channel that a file's name gives, if it ends in four digits.

    >>> split_channel("imagesTr/liver_7_0001.nii.gz")
    Channel(case='imagesTr/liver_7', number=1, suffix='.nii.gz')
    """
    stem = without_suffix(path)
    match = _CHANNEL_NAME.fullmatch(stem)
    return Channel(match["case"], int(match["number"]), path[len(stem) :]) if match else None


def read_channels(path: Path, count: int) -> Volume:
    """Join the `count` files of the case that `path` belongs to, on the grid of the first."""
    channel = split_channel(path.name)
    assert channel, "only channel files are given a count"
    volumes = []
    for number in range(count):
        file = path.with_name(f"{channel.case}_{number:04}{channel.suffix}")
        if not file.is_file():
            raise UnreadableError(f"channel {number:04} is missing")
        volumes.append(read_volume(file))
    first = volumes[0]
    channels = []
    for volume in volumes:
        voxels = volume.on_grid_of(first, with_channels=True)
        if voxels is None:
            raise UnreadableError("its channels lie on different grids")
        channels.append(volume._replace(voxels=voxels).voxels_by_channel)
    return first._replace(voxels=np.concatenate(channels, axis=-1))
