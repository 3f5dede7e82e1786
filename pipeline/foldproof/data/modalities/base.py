"""The interface of a modality: how samples of one kind are scanned, linked, loaded and shown."""

import shutil
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd
from PIL import Image

from foldproof.data.inputs import Statistics, StoredArrays, channel_statistics
from foldproof.data.modalities.content_file import locate_contents
from foldproof.data.modalities.signal.settings import SignalSettings
from foldproof.data.problems import DatasetProblem
from foldproof.data.raw_files import RawFile
from foldproof.data.readers.ids import suffix_of
from foldproof.links.discover import LinkSearches
from foldproof.links.pairs import Pair, link_table
from foldproof.utils.errors import InputError
from foldproof.utils.hashing import hash_bytes
from foldproof.utils.text import format_list
lazy from foldproof.data.fields.judge import RoleName

# The field of the headers that marks a sample whose patient they do not tell.
UNKNOWN_PATIENT = "unknown_patient"
_PEOPLE_AND_DEVICES = ("speaker", "participant", "user", "author", "device", "recording")


class SampleInput(NamedTuple):
    """One listed sample, as `Modality.scan_sample` gets it."""

    path: Path
    # For a row of a table, its text or its values. For a file, None.
    content: Any
    # The sampling rate that the source states, or "".
    rate: str
    signal: SignalSettings
    # For a file that a table holds, where its bytes are. `path` then only names it.
    embedded: RawFile | None = None
    # For a case with a file for each channel, how many there are. `path` is the first.
    n_channel_files: int = 1
    # The names of the files beside `path` that `Modality.join_files` made part of this sample.
    further_files: Sequence[str] = ()
    # A folder for what is too large to return, which is removed after the scan.
    scratch: Path = Path()

    def bytes(self) -> bytes:
        """Return the bytes of the file, or of the row's content."""
        if self.embedded:
            return self.embedded.read()
        if self.content is None:
            return self.path.read_bytes()
        return self.content.encode() if isinstance(self.content, str) else self.content.tobytes()


class ScannedSample(NamedTuple):
    """What the manifest records of one sample."""

    sha: str
    file_size: int
    # A hash that is equal for exact copies, however they were saved.
    content_key: str = ""
    # Values for the modality's own `columns`.
    columns: Mapping[str, Any] = {}
    # If set, these bytes are kept, and `load` is given them in place of the raw file.
    converted: bytes | RawFile | None = None
    # For one window of a longer recording: the end of its id, and the hash of the whole file.
    id_suffix: str = ""
    err: str = ""
    file_sha: str = ""

    @classmethod
    def of(cls, data: bytes, **others: Any) -> Self:
        """Describe a sample with these raw bytes. By default, only equal bytes are a copy."""
        sha = hash_bytes(data)
        return cls(sha, len(data), **{"content_key": sha, **others})


class ProfileTable(NamedTuple):
    """The domains' profiles, formatted for people."""

    explanation: str
    # The title of each column, and whether it holds numbers.
    columns: Mapping[str, bool]
    # The cells of each domain's row.
    rows: Mapping[str, list[str]]


class Modality(ABC):
    """A kind of sample. A new one needs `noun`, `suffixes`, `scan_sample` and `load`."""

    # What messages call one sample.
    noun: ClassVar[str]
    # The suffixes by which its files are recognised, in small letters.
    suffixes: ClassVar[tuple[str, ...]] = ()
    # The suffixes that a source which names this modality takes if no file has the usual ones.
    fallback_suffixes: ClassVar[tuple[str, ...]] = ()
    # Whether its files are told by `recognises`, whatever their suffixes. The reader then names it
    # as a source's `input`, and a source without one never gets it.
    is_known_by_content: ClassVar[bool] = False
    # Whether `scan_sample` cuts every file into several samples, which have to stay together.
    cuts_files: ClassVar[bool] = False
    # The names, in small letters, of files that only list the samples.
    index_files: ClassVar[tuple[str, ...]] = ()
    # The modality whose tasks and baselines take these samples, if that is another.
    read_as: ClassVar[str | None] = None
    # Whether `scan_sample` joins the files case_0000, case_0001 and so on into one sample.
    joins_channel_files: ClassVar[bool] = False
    # Whether a source that names this modality takes files with other suffixes too.
    takes_any_suffix: ClassVar[bool] = False
    # Its own columns of the manifest, each with its value for a sample that cannot be read.
    columns: ClassVar[Mapping[str, Any]] = {}
    # The suffix of what `scan_sample` converts a sample to, if it converts it.
    converted_suffix: ClassVar[str | None] = None
    # The suffix of its converted masks.
    mask_suffix: ClassVar[str] = ".png"
    # The searches under the dataset's `links` setting that it implements.
    searches: ClassVar[tuple[str, ...]] = ()
    # Those that manifest.json lists only when they are off. Results name that file's hash, so a
    # search that is added to a modality must not change it unless it finds a link.
    implied_searches: ClassVar[tuple[str, ...]] = ()
    # The leaks that no search of this modality can find. A clean verdict names them.
    gaps: ClassVar[tuple[str, ...]] = ()

    # Fields of a pattern or table that have a role by their name, beyond the usual ones.
    extra_domain_fields: ClassVar[tuple[str, ...]] = ("centre", "center", "hospital")
    extra_group_fields: ClassVar[tuple[str, ...]] = tuple(
        f"{kind}{ending}" for kind in _PEOPLE_AND_DEVICES for ending in ("", "_id", "id")
    )
    rate_fields: ClassVar[tuple[str, ...]] = ("rate",)
    # Whether a field called `group` is the only id that is declared by its name.
    group_field_replaces_others: ClassVar[bool] = False
    # The dataset's `group_scope`, if it sets none.
    default_group_scope: ClassVar[str | None] = "global"

    # The fields that `header_fields` gives, each with its role unless the user gives it another.
    header_roles: ClassVar[Mapping[str, RoleName]] = {}

    # Recognising, for the reader.

    def recognises(self, path: Path) -> bool:
        """Say whether a file with some other suffix is of this modality, by its first bytes."""
        return False

    def describe_files(self, paths: Sequence[str]) -> str:
        """Return what a reading should say of these files, beyond how many they are."""
        return ""

    def header_fields(self, root: Path, paths: Sequence[str]) -> pd.DataFrame:
        """Return a row of fields for each of `paths`, which are all the files of a raw folder."""
        return pd.DataFrame(index=pd.Index(paths, dtype=object))

    def join_files(self, root: Path, paths: Sequence[str]) -> dict[str, list[str]]:
        """For the first file of each sample that has several in one folder, return the others."""
        return {}

    def uniform_settings(self, paths: Sequence[Path]) -> dict[str, Any]:
        """Return the dataset's settings, if any, that these files need to be read as one kind."""
        return {}

    def plain_values(self, path: Path) -> np.ndarray | None:
        """Return one value for each pixel or voxel, if this modality can have masks."""
        return None

    # Scanning. The `convert` stage calls `scan_sample` if `scans_when_converting` is set.
    scans_when_converting: ClassVar[bool] = True

    def scan_sample(self, sample: SampleInput) -> list[ScannedSample]:
        """Read one sample, which may be cut into several. Raise `UnreadableError` if it is bad."""
        return [ScannedSample.of(sample.bytes())]

    def require_consistent(self, samples: pd.DataFrame) -> None:
        """Raise an `InputError` unless one model can read all of these samples."""
        return

    def scan_dataset(
        self, samples: pd.DataFrame, raw: Path, converted: Path, store: Path
    ) -> pd.DataFrame:
        """Return `samples` with the columns that the `manifest` stage adds."""
        return samples.assign(width=0, height=0, mode="", camera="")

    def scan_for_exact_copies(
        self, samples: pd.DataFrame, raw: Path, converted: Path, store: Path
    ) -> pd.DataFrame:
        """Do as `scan_dataset`, or less if that is quicker, since all searches are off."""
        return self.scan_dataset(samples, raw, converted, store)

    def manifest_columns(self, samples: pd.DataFrame) -> list[str]:
        """Return the columns of samples.csv that this modality adds."""
        row_columns = [name for name in ("line", "file_name") if name in samples]
        return [*row_columns, "content_sha", *self.columns]

    def problems(self, samples: pd.DataFrame) -> Iterator[DatasetProblem]:
        """Yield the faults of single samples. `samples` is indexed by id."""
        errors = samples.err[samples.err != ""]
        description = f"that cannot be read ({format_list(sorted(set(errors)), 3)})"
        yield DatasetProblem("broken-file", "sample", description, errors.index)

    # Linking.

    def near_links(
        self, ids: Sequence[str], files: Sequence[RawFile]
    ) -> list[tuple[str, str, float]]:
        """Return two ids and a similarity for each pair of near-copies."""
        return []

    def link_search(self, raw: Path, converted: Path, store: Path) -> LinkSearches:
        """Return the searches for links. By default that is `near_links` alone."""
        return LinkSearches(partial(self._near_link_table, raw, converted))

    def find_copies(
        self, old: Collection[str], new: Collection[str], store: Path
    ) -> dict[str, list[str]]:
        """For each hash in `old`, whose file may be gone, return its copies among `new`.

        An old hash that could not be compared is absent from the result.
        """
        return {}

    # Loading.

    @abstractmethod
    def load(self, file: RawFile) -> Any:
        """Return the sample as a user's `transform` gets it."""

    def item_fields(self, sample: Any) -> dict[str, Any]:
        """Return further keys for an item of a user's dataset, from the sample's manifest row."""
        return {}

    def statistics(self, files: Sequence[RawFile], store: Path) -> Statistics:
        """Return the mean and standard deviation of each channel over these samples."""
        return channel_statistics(map(self.load, files), self.noun)

    def resized(self, files: Sequence[RawFile], size: int, store: Path) -> StoredArrays:
        """Return the samples resized to [size, size, channels]."""
        raise InputError(f"Expected images for `size`, found {self.noun}s. Leave it out.")

    # Showing.

    @property
    def listed_noun(self) -> str:
        """What a summary calls a sample that has been listed but not yet read."""
        return self.noun

    def preview(self, file: RawFile, at: int | None = None) -> Image.Image | str | None:
        """Return a picture or a short text for the report. `at` is a slice or a time."""
        return None

    def large_preview(self, file: RawFile, side: int) -> Image.Image | str | None:
        """Return a preview to compare closely. A picture's longer side need not exceed `side`."""
        return self.preview(file)

    def profile(self, samples: pd.DataFrame) -> dict[str, Any]:
        """Return a few figures that tell one domain's samples from another's."""
        return {"median_bytes": int(samples.file_size.median())}

    def profile_table(self, profiles: Mapping[str, Mapping[str, Any]]) -> ProfileTable | None:
        """Format the domains' profiles. With None, reports list the figures as they are."""
        return None

    # Exporting.

    def export_suffix(self, file: RawFile, sample: Any, with_mask: bool) -> str:
        """Return the suffix of the file that `export_file` is to write for this sample."""
        return self.converted_suffix or suffix_of(file.path.name)

    def export_file(self, file: RawFile, sample: Any, with_mask: bool, path: Path) -> None:
        """Write the sample for other tools to read."""
        if file.span:
            path.write_bytes(file.read())
        else:
            file.verify()
            shutil.copyfile(file.path, path)

    def export_columns(self, files: Sequence[RawFile]) -> dict[str, list[Any]]:
        """Return the columns that an exported table needs for these samples, beside their paths."""
        return {}

    def channel_files(self, samples: pd.DataFrame) -> tuple[list[str], int]:
        """For nnU-Net, return the channels' names and how many files hold one sample."""
        raise InputError(f"--format nnunet: expected images or volumes, found {self.noun}s.")

    def export_channel(self, file: RawFile, number: int, path: Path) -> None:
        """For nnU-Net, write one of the files that `channel_files` counts."""
        raise NotImplementedError

    def _near_link_table(
        self,
        raw: Path,
        converted: Path,
        distinct: pd.DataFrame,
        rejected: Collection[tuple[str, str]],
    ) -> pd.DataFrame:
        """Return `near_links` as rows of links.csv, without the `rejected` pairs of hashes."""
        ids = distinct.sample_id.tolist()
        position = {sample_id: number for number, sample_id in enumerate(ids)}
        found = self.near_links(ids, sample_files(distinct, raw, converted))
        pairs = (Pair(position[a], position[b], score) for a, b, score in found)
        return link_table(distinct, pairs, rejected)


def sample_files(samples: pd.DataFrame, raw: Path, converted: Path) -> list[RawFile]:
    """Return where each of these manifest rows is read from: its converted content, or its file."""
    content_shas = samples.get("content_sha", [""] * len(samples))
    stored_shas = list(filter(None, content_shas))
    stored = iter(locate_contents(converted.resolve(), stored_shas) if stored_shas else ())
    root = raw.resolve()
    return [
        next(stored) if content_sha else RawFile(root / path, sha)
        for path, sha, content_sha in zip(samples.rel_path, samples.sha, content_shas, strict=True)
    ]
