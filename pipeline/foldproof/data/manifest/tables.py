"""The manifest: a dataset's tables, with the views that others need, and their files."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd

from foldproof.data.annotations import get_annotation
from foldproof.data.annotations.boxes import CORNERS
from foldproof.data.manifest.classes import NO_CLASS
from foldproof.data.manifest.info import DatasetInfo
from foldproof.data.modalities import get_modality
from foldproof.data.modalities.base import Modality, sample_files
from foldproof.data.raw_files import RawFile
from foldproof.links.table import LINK_COLUMNS
from foldproof.utils.csv_files import read_csv, write_csv
from foldproof.utils.errors import CheckError
from foldproof.utils.files import read_json, write_json
from foldproof.utils.hashing import hash_file
from foldproof.utils.text import safe_path
lazy from foldproof.data.annotations.base import Annotation

# The columns that every samples.csv starts with.
SAMPLE_COLUMNS = [
    "sample_id",
    "rel_path",
    "domain_id",
    "class_id",
    "width",
    "height",
    "mode",
    "file_size",
    "sha",
    "split",
    "dup_group",
    "group",
    "err",
    "declared_group",
    "excluded",
    "camera",
]
AREA_COLUMNS = ["sample_id", "class_id", "pixels"]
# The type of each numeric column, in whichever table it occurs. All others are text.
_COLUMN_TYPES = {
    **dict.fromkeys(("score", "sharpness", "area", *CORNERS), float),
    **dict.fromkeys(("class_id", "width", "height", "file_size", "length", "pixels"), int),
    **dict.fromkeys(("n_samples", "n_classes", "crowd", "difficult", "pages"), int),
}


@dataclass(frozen=True)
class Manifest:
    """Everything that is known about a dataset. Each table is stored as a CSV file of its name.

    `samples` is sorted by id, and `info` is stored as manifest.json. Only a dataset with masks
    has `areas`, and only one with boxes has `boxes`.
    """

    samples: pd.DataFrame
    domains: pd.DataFrame
    classes: pd.DataFrame
    links: pd.DataFrame
    info: DatasetInfo
    areas: pd.DataFrame | None = None
    boxes: pd.DataFrame | None = None
    # The hash of manifest.json, for a manifest that was read from disk.
    fingerprint: str = ""

    @cached_property
    def modality(self) -> Modality:
        return get_modality(self.info.modality)

    @cached_property
    def annotation(self) -> Annotation:
        return get_annotation(self.info.annotation)

    def files(self, ids: Sequence[str], raw: Path, converted: Path) -> list[RawFile]:
        """Return where each sample is read from."""
        return sample_files(self.by_id.loc[list(ids)], raw, converted)

    @cached_property
    def by_id(self) -> pd.DataFrame:
        """The samples, indexed by id, with each class's name and any reason not to use them."""
        samples = self.samples.set_index("sample_id", drop=False).rename_axis(None).sort_index()
        names = dict(zip(self.classes.class_id, self.classes.canonical_name, strict=True))
        exclusions = ("excluded: " + samples.excluded).where(samples.excluded != "", "")
        return samples.assign(
            class_name=samples.class_id.map({NO_CLASS: "", **names}),
            unusable=("broken: " + samples.err).where(samples.err != "", exclusions),
        )

    @cached_property
    def members(self) -> pd.DataFrame:
        """The usable samples, without the distractors of re-identification, which have no group."""
        samples = self.by_id[self.by_id.unusable == ""]
        if self.annotation.classes_are_groups:
            return samples[samples.class_id != NO_CLASS]
        return samples

    @cached_property
    def class_shares(self) -> pd.DataFrame:
        """A row for each class in each usable sample, with its share of the pixels."""
        samples = self.by_id[self.by_id.unusable == ""]
        total_pixels = (samples.width * samples.height).clip(lower=1)
        rows = self.annotation.class_areas(self, total_pixels)
        rows = rows[rows.sample_id.isin(samples.index)].merge(self.classes, on="class_id")
        return rows[AREA_COLUMNS].assign(
            class_name=rows.canonical_name, share=rows.pixels / rows.sample_id.map(total_pixels)
        )

    @cached_property
    def class_ids(self) -> dict[str, int]:
        """The id for each class's name."""
        return dict(zip(self.classes.canonical_name, self.classes.class_id, strict=True))

    @property
    def object_classes(self) -> list[str]:
        """All classes but the background of masks."""
        return self.annotation.object_classes(self)

    def samples_table(self) -> pd.DataFrame:
        """Return the samples as samples.csv holds them: with an empty cell for no class."""
        class_ids = self.samples.class_id
        return self.samples.assign(class_id=class_ids.astype("Int64").mask(class_ids == NO_CLASS))

    def write(self, folder: Path) -> None:
        """Write each table, and then manifest.json with the tables' hashes."""
        # Without an empty column, a manifest that gained nothing keeps the hash that results name.
        has_transforms = self.links.get("transform", pd.Series()).fillna("").ne("").any()
        links = (
            self.links if has_transforms else self.links.drop(columns="transform", errors="ignore")
        )
        tables = {
            "samples": self.samples_table(),
            "domains": self.domains,
            "classes": self.classes,
            "links": links,
            "areas": self.areas,
            "boxes": self.boxes,
        }
        hashes = {}
        for name, table in tables.items():
            if table is not None:
                path = folder / f"{name}.csv"
                write_csv(path, table)
                hashes[path.name] = hash_file(path)
        write_json(folder / "manifest.json", {"hashes": hashes, **self.info.to_json()})

    @classmethod
    def read(cls, folder: Path) -> Manifest:
        """Read a manifest, and raise a `CheckError` if one of its tables has been edited."""
        stored = read_json(folder / "manifest.json")
        hashes = stored.pop("hashes")
        for name, expected in hashes.items():
            actual = hash_file(folder / name)
            if actual != expected:
                raise CheckError(
                    f"{folder / name}: expected the hash {expected}, as in manifest.json, found "
                    f"{actual}. Make changes in data/curated/ instead, and run `dvc repro`."
                )
        tables = {name.removesuffix(".csv"): _read_table(folder / name) for name in hashes}
        tables["links"] = tables["links"].reindex(columns=LINK_COLUMNS, fill_value="")
        for mask in tables["samples"].get("mask", ()):
            # In a name that is already safe, `safe_path` only escapes the escapes again.
            if safe_path(mask) != mask.replace("%", "%25"):
                raise CheckError(f"{folder}: expected masks inside their folder, found '{mask}'.")
        return cls(
            info=DatasetInfo.from_json(stored),
            fingerprint=hash_file(folder / "manifest.json"),
            **tables,
        )


def truncate_domains(domain_ids: pd.Series, depth: int) -> pd.Series:
    """Return each domain's ancestor with `depth` levels: `north` for `north/cam1` at depth 1."""
    return domain_ids.map({name: "/".join(name.split("/")[:depth]) for name in domain_ids.unique()})


def _read_table(path: Path) -> pd.DataFrame:
    """Read one table of a manifest, with numbers in its numeric columns."""
    table = read_csv(path)
    if "class_id" in table:
        table["class_id"] = table.class_id.replace("", str(NO_CLASS))
    return table.astype({name: dtype for name, dtype in _COLUMN_TYPES.items() if name in table})
