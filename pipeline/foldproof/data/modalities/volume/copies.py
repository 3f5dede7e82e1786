"""Link volumes that are edited copies of each other, by their first channels."""

from collections.abc import Collection
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from foldproof.data.modalities.base import sample_files
from foldproof.data.modalities.volume.nifti import read_volume
from foldproof.data.raw_files import RawFile
from foldproof.links.pairs import link_table
from foldproof.links.volumes.search import Scan, copied_volumes


def volume_links(
    raw: Path,
    converted: Path,
    store: Path,
    samples: pd.DataFrame,
    rejected: Collection[tuple[str, str]],
) -> pd.DataFrame:
    """Return the `near` links between `samples`."""
    scans = [
        Scan(file.sha, partial(_first_channel, file), np.array(spacing.split(), float))
        for file, spacing in zip(
            sample_files(samples, raw, converted), samples.spacing, strict=True
        )
    ]
    return link_table(samples, copied_volumes(scans, store), rejected)


def _first_channel(file: RawFile) -> np.ndarray:
    return read_volume(file.read()).voxels_by_channel[..., 0]
