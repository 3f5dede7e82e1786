"""What the stages need of a kind of sample."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

lazy import pandas as pd
lazy from PIL import Image

from foldproof.utils.hashing import hash_bytes
lazy from foldproof.data.raw_files import RawFile


class SampleInput(NamedTuple):
    """One listed sample: a file, or the `content` of a table's row."""

    path: Path
    content: Any
    rate: str
    settings: Any

    def bytes(self) -> bytes:
        if self.content is None:
            return self.path.read_bytes()
        return self.content.encode() if isinstance(self.content, str) else self.content.tobytes()


class ScannedSample(NamedTuple):
    """`likeness` is equal for exact copies, however they are saved. `columns` join the manifest.

    `converted` is read in place of the raw file, and `piece` ends the id of one window of it.
    """

    sha: str
    file_size: int
    likeness: str = ""
    columns: dict[str, Any] = {}  # noqa: RUF012 - never changed
    converted: bytes | None = None
    piece: str = ""
    err: str = ""
    file_sha: str = ""

    @classmethod
    def of(cls, data: bytes, **others: Any) -> ScannedSample:
        return cls(hash_bytes(data), len(data), **others)


class Modality(ABC):
    noun: ClassVar[str]
    # Of what `examine` converts a sample to, if it does.
    converted_suffix: ClassVar[str | None] = None
    # Which of the dataset's `links` settings it has a search for.
    searches: ClassVar[tuple[str, ...]] = ()
    # What a clean verdict leaves open, whatever the settings.
    gaps: ClassVar[tuple[str, ...]] = ()
    # Its columns of the manifest, with their values for a sample that cannot be read.
    columns: ClassVar[dict[str, Any]] = {}

    def scan_sample(self, job: SampleInput) -> list[ScannedSample]:
        """Raises `UnreadableError`. Images do without it, since their scan is kept in the store."""
        raise NotImplementedError

    def require_consistent(self, samples: pd.DataFrame) -> None:
        """Stop unless the readable samples can serve one model."""
        return

    def near_links(self, ids: Sequence[str], files: Sequence[RawFile]) -> list[tuple[Any, ...]]:
        """Two ids and a score for each pair."""
        return []

    def profile(self, samples: pd.DataFrame) -> dict[str, Any]:
        """What tells one domain's samples from another's."""
        return {"median_bytes": int(samples.file_size.median())}

    def about(self, sample: Any) -> dict[str, Any]:
        """What an item of a user's dataset says of a sample, from its row of the manifest."""
        return {}

    @abstractmethod
    def load(self, file: RawFile) -> Any:
        """The sample as a user's `transform` gets it."""

    def preview(self, file: RawFile, at: int | None = None) -> Image.Image | str | None:
        """`at` is a slice, for what has slices."""
        return None
