"""What users can say about links."""

from typing import NamedTuple

from foldproof.utils.settings import Settings


class LinkSettings(Settings):
    near: bool = True
    sequences: bool = True


class PairVerdict(NamedTuple):
    a: str
    b: str
    same: bool
