"""The manifest, in memory and on disk."""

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
from foldproof.utils.csv_files import read_csv, write_csv
from foldproof.utils.errors import CheckError
from foldproof.utils.files import read_json, write_json
from foldproof.utils.hashing import hash_file
from foldproof.utils.text import safe_path
lazy from foldproof.data.annotations.base import Annotation

SAMPLE_COLUMNS = [
    *("sample_id", "rel_path", "domain_id", "class_id", "width", "height", "mode", "file_size"),
    *("sha", "split", "dup_group", "group", "err", "declared_group", "excluded", "camera"),
]
AREA_COLUMNS = ["sample_id", "class_id", "pixels"]
_NUMBERS = {
    **dict.fromkeys(("score", "sharpness", "area", *CORNERS), float),
    **dict.fromkeys(("class_id", "width", "height", "file_size", "length", "pixels"), int),
    **dict.fromkeys(("n_samples", "n_classes", "crowd", "difficult"), int),
}


@dataclass(frozen=True)
class Manifest:
    """`samples` is sorted by id. `info` is stored as manifest.json.

    Only a dataset with masks has `areas`, and only one with boxes has `boxes`.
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
        unusable = ("excluded: " + samples.excluded).where(samples.excluded != "", "")
        return samples.assign(
            class_name=samples.class_id.map({NO_CLASS: "", **names}),
            unusable=("broken: " + samples.err).where(samples.err != "", unusable),
        )

    @cached_property
    def members(self) -> pd.DataFrame:
        """The usable samples that should have a group, which distractors should not."""
        samples = self.by_id[self.by_id.unusable == ""]
        return (
            samples[samples.class_id != NO_CLASS] if self.annotation.classes_are_groups else samples
        )

    @cached_property
    def contents(self) -> pd.DataFrame:
        """A row for each usable sample and each class that it shows, with that class's share."""
        samples = self.by_id[self.by_id.unusable == ""]
        whole = (samples.width * samples.height).clip(lower=1)
        rows = self.annotation.class_areas(self, whole)
        rows = rows[rows.sample_id.isin(samples.index)].merge(self.classes, on="class_id")
        return rows[AREA_COLUMNS].assign(
            class_name=rows.canonical_name, share=rows.pixels / rows.sample_id.map(whole)
        )

    @cached_property
    def class_ids(self) -> dict[str, int]:
        return dict(zip(self.classes.canonical_name, self.classes.class_id, strict=True))

    @property
    def object_classes(self) -> list[str]:
        """All classes but the background of masks."""
        return self.annotation.object_classes(self)

    def samples_table(self) -> pd.DataFrame:
        """The samples as samples.csv holds them: with an empty cell for no class."""
        class_ids = self.samples.class_id
        return self.samples.assign(class_id=class_ids.astype("Int64").mask(class_ids == NO_CLASS))

    def write(self, folder: Path) -> None:
        hashes = {}
        for name in ("samples", "domains", "classes", "links", "areas", "boxes"):
            table = self.samples_table() if name == "samples" else getattr(self, name)
            if table is not None:
                write_csv(path := folder / f"{name}.csv", table)
                hashes[path.name] = hash_file(path)
        write_json(folder / "manifest.json", {"hashes": hashes, **self.info.to_json()})

    @classmethod
    def read(cls, folder: Path) -> Manifest:
        stored = read_json(folder / "manifest.json")
        for name, expected in (hashes := stored.pop("hashes")).items():
            if (found := hash_file(folder / name)) != expected:
                raise CheckError(
                    f"{folder / name}: expected the hash {expected}, as in manifest.json, found "
                    f"{found}. Make changes in data/curated/ instead, and run `dvc repro`."
                )
        tables = {name.removesuffix(".csv"): _typed(read_csv(folder / name)) for name in hashes}
        for name in (
            n for n in tables["samples"].get("mask", ()) if safe_path(n) != n.replace("%", "%25")
        ):
            raise CheckError(f"{folder}: expected masks inside their folder, found '{name}'.")
        return cls(
            info=DatasetInfo.from_json(stored),
            fingerprint=hash_file(folder / "manifest.json"),
            **tables,
        )


def truncate_domains(domain_ids: pd.Series, depth: int) -> pd.Series:
    """Each domain's ancestor with `depth` levels: `north` for `north/cam1` at depth 1."""
    return domain_ids.map({name: "/".join(name.split("/")[:depth]) for name in domain_ids.unique()})


def _typed(table: pd.DataFrame) -> pd.DataFrame:
    if "class_id" in table:
        table["class_id"] = table.class_id.replace("", str(NO_CLASS))
    return table.astype({name: kind for name, kind in _NUMBERS.items() if name in table})
