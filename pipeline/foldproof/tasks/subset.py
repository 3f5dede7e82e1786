"""One part of one fold, with all that is needed to mark answers on it."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from foldproof.data.annotations.masks import IGNORE_ID
from foldproof.data.annotations.masks.files import MaskFile, resized_mask
from foldproof.data.episodes import Candidates
from foldproof.data.manifest.groups import declared_columns
from foldproof.data.manifest.tables import Manifest
from foldproof.splits.episodes import Episodes, find_candidates
from foldproof.splits.model import Fold
from foldproof.utils.parts import Part

# Each step of marking one answer asks for the same mask.
_last_mask = lru_cache(1)(MaskFile.read)


@dataclass(frozen=True)
class FoldSubset:
    """`domains` gives each sample's domain at the split's level."""

    fold_name: str
    fold: Fold
    train_fingerprint: str
    part: Part
    manifest: Manifest
    domains: pd.Series
    masks: Path

    @property
    def ids(self) -> list[str]:
        return self.fold.parts[self.part]

    @cached_property
    def samples(self) -> dict[str, Any]:
        """Each sample's row of the manifest."""
        return {row.sample_id: row for row in self.manifest.by_id.loc[self.ids].itertuples()}

    @cached_property
    def units(self) -> pd.DataFrame:
        """What needs an answer, indexed by the key that answers come with."""
        ids = pd.Index(self.ids).unique()
        units = self._episodes() if self.fold.episodes else pd.DataFrame({"sample_id": ids}, ids)
        groups = self.manifest.by_id.group
        return units.assign(
            fold=self.fold_name,
            domain=units.sample_id.map(self.domains),
            group=units.sample_id.map(groups),
        )

    def _episodes(self) -> pd.DataFrame:
        classes = self.episode_plan.classes[self.part]
        rows = [
            {
                "episode_id": f"seed{seed}-{number:04}-{shots}shot",
                "sample_id": self.ids[episode.query],
                "shots": shots,
                "episode_seed": seed,
                "class_name": classes[episode.classes[0]],
                "class_names": tuple(classes[at] for at in episode.classes),
                "episode": episode.with_shots(shots),
            }
            for shots in self.episode_plan.shots[self.part]
            for seed, number, episode in self.episode_plan.of(self.part)
        ]
        return pd.DataFrame(rows).set_index("episode_id", drop=False).rename_axis(None)

    def episode_table(self) -> pd.DataFrame:
        """Supports come class by class."""
        units = self.units
        supports = [[self.ids[at] for each in e.supports for at in each] for e in units.episode]
        table = units[["episode_id", "shots", "episode_seed"]].assign(
            classes=units.class_names.map(list), query=units.sample_id, supports=supports
        )
        return table.reset_index(drop=True)

    @property
    def episode_plan(self) -> Episodes:
        assert self.fold.episodes is not None
        return self.fold.episodes

    @cached_property
    def candidates(self) -> Candidates:
        """What the training part's episodes are drawn from."""
        plan, groups = self.episode_plan, self.manifest.by_id.group[self.ids]
        classes = plan.classes[self.part]
        return find_candidates(self.manifest, groups, classes, plan.floors, plan.training_pairs)

    @property
    def novel_ids(self) -> list[int]:
        novel = set(self.manifest.object_classes) - set(self.episode_plan.classes["train"])
        return [self.manifest.class_ids[name] for name in novel]

    @cached_property
    def label_lookup(self) -> np.ndarray:
        """For each class id of a mask: its place, from 1, among the part's classes, or else 0."""
        ids, plan, labels = self.manifest.class_ids, self.episode_plan, np.zeros(256, np.uint8)
        if self.part != "test" and plan.novel_pixels == "ignore":
            labels[self.novel_ids] = IGNORE_ID
        own = [ids[name] for name in plan.classes[self.part]]
        labels[own], labels[IGNORE_ID] = range(1, len(own) + 1), IGNORE_ID
        return labels

    @cached_property
    def shown(self) -> dict[str, set[str]]:
        """The classes in each sample."""
        contents, shown = self.manifest.contents, defaultdict(set)
        for sample_id, name in zip(contents.sample_id, contents.class_name, strict=True):
            shown[sample_id].add(name)
        return shown

    @cached_property
    def training_classes(self) -> list[str]:
        """The classes of the fold's training samples, in the order of their ids."""
        training = self.manifest.by_id.loc[self.fold.train]
        return training.sort_values("class_id").class_name.unique().tolist()

    @cached_property
    def training_numbers(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.training_classes)}

    def name_of(self, unit: Any) -> str:
        return f"Fold {self.fold_name}, {unit.Index}"

    def mask_file(self, sample_id: str) -> MaskFile:
        sample = self.samples[sample_id]
        return MaskFile(self.masks / sample.mask, sample.mask_sha)

    def mask(self, sample_id: str) -> np.ndarray:
        return _last_mask(self.mask_file(sample_id))

    def masks_at(self, side: int) -> np.ndarray:
        return np.array([resized_mask(self.mask(id_), side, side) for id_ in self.ids])

    @cached_property
    def boxes(self) -> dict[str, pd.DataFrame]:
        """Each sample's rows of the box table."""
        table = self.manifest.boxes
        assert table is not None
        found = dict(list(table[table.sample_id.isin(self.ids)].groupby("sample_id")))
        return {id_: found.get(id_, table[:0]) for id_ in self.ids}

    @cached_property
    def patients(self) -> dict[str, str]:
        """Each sample's first kind of id. Its group may join several patients."""
        samples = self.manifest.by_id
        return samples.loc[self.ids, [*declared_columns(samples), "declared_group"][0]].to_dict()

    @cached_property
    def queries(self) -> set[str]:
        return set(self.fold.queries.get(self.part, ()))
