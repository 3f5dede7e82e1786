"""What users can decide about links: which searches run, and their verdicts on single pairs."""

from typing import NamedTuple

from foldproof.utils.settings import Settings


class LinkSettings(Settings):
    """A dataset's `links` section, which switches searches off. Exact copies are always linked."""

    near: bool = True
    """Whether to search for near-copies, such as a picture that was resized, cropped or
    recompressed, and for overlaps and views that align. With `false`, only exact copies and the
    pairs confirmed in `pairs.csv` count."""

    sequences: bool = True
    """Whether to search images for frames of a video, slices of a scan and bursts of
    photographs, and keep each in one part. Set it to `false` if your images are all unrelated
    stills."""


class PairVerdict(NamedTuple):
    """A row of pairs.csv: a user's decision on whether samples `a` and `b` are near-copies."""

    a: str
    b: str
    same: bool
