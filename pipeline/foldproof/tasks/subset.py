"""The samples and ground truth of one part of a fold, used to score predictions."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain, starmap
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from foldproof.data.annotations.masks import IGNORE_ID
from foldproof.data.annotations.masks.files import MaskFile, resize_mask
from foldproof.data.episodes import Candidates, Episode
from foldproof.data.manifest.groups import declared_id_columns
from foldproof.data.manifest.tables import Manifest
from foldproof.splits.episodes import Episodes, find_candidates
from foldproof.splits.model import Fold
from foldproof.utils.parts import Part

# Each step of scoring one prediction asks for the same mask, so the last one is kept.
_read_mask = lru_cache(maxsize=1)(MaskFile.read)


class Unit(NamedTuple):
    """One thing to predict, and one row of `FoldSubset.units`: a sample, or a few-shot episode."""

    key: str
    """The id that its prediction comes with: the sample's, or the episode's."""
    sample_id: str
    """The sample, or the episode's query."""
    fold: str
    domain: str
    group: str

    # Only an episode has the remaining fields.
    shots: int = 0
    episode_seed: int = 0
    class_name: str = ""
    """The first of `class_names`, which is the only one in a segmentation episode."""
    class_names: tuple[str, ...] = ()


type UnitPredictions = Iterable[tuple[Unit, Any]]


def iter_units(units: pd.DataFrame) -> Iterator[Unit]:
    """Return the rows of `FoldSubset.units`, or of a selection from it, as `Unit`s."""
    columns = [name for name in Unit._fields if name in units]
    return starmap(Unit, units[columns].itertuples(name=None))


@dataclass(frozen=True)
class FoldSubset:
    """The training, validation or test part of one fold, with its ground truth."""

    fold_name: str
    fold: Fold
    train_fingerprint: str
    part: Part
    manifest: Manifest
    domains: pd.Series
    """Each sample's domain at the split's level, by sample id."""
    masks: Path
    """The folder of the dataset's converted masks."""

    @property
    def ids(self) -> list[str]:
        return self.fold.parts[self.part]

    @cached_property
    def samples(self) -> dict[str, Any]:
        """Each sample's row of the manifest, as a named tuple, by sample id."""
        return {row.sample_id: row for row in self.manifest.by_id.loc[self.ids].itertuples()}

    @cached_property
    def units(self) -> pd.DataFrame:
        """A row for each `Unit` that needs a prediction, indexed by its key.

        The row of an episode also has its `episode_id`, and the `Episode` itself as `episode`.
        """
        if self.fold.episodes:
            units = self._episode_units()
        else:
            ids = pd.Index(self.ids).unique()
            units = pd.DataFrame({"sample_id": ids}, index=ids)
        return units.assign(
            fold=self.fold_name,
            domain=units.sample_id.map(self.domains),
            group=units.sample_id.map(self.manifest.by_id.group),
        )

    def name_of(self, unit: Unit) -> str:
        """Return the words that start an error message about a unit's prediction."""
        return f"Fold {self.fold_name}, {unit.key}"

    # Classes, patients and queries

    @cached_property
    def training_classes(self) -> list[str]:
        """The classes of the fold's training samples, in the order of their ids."""
        training = self.manifest.by_id.loc[self.fold.train]
        return training.sort_values("class_id").class_name.unique().tolist()

    @cached_property
    def training_class_indices(self) -> dict[str, int]:
        """Each training class's position in `training_classes`."""
        return {name: index for index, name in enumerate(self.training_classes)}

    @cached_property
    def classes_in_sample(self) -> dict[str, set[str]]:
        """The names of the classes that each sample shows, by sample id."""
        contents = self.manifest.class_shares
        classes = defaultdict(set)
        for sample_id, name in zip(contents.sample_id, contents.class_name, strict=True):
            classes[sample_id].add(name)
        return classes

    @cached_property
    def patients(self) -> dict[str, str]:
        """Each sample's patient, which is the first kind of id that the dataset declares.

        The sample's group would not do, since it may join several patients.
        """
        samples = self.manifest.by_id
        patient_column = [*declared_id_columns(samples), "declared_group"][0]
        return samples.loc[self.ids, patient_column].to_dict()

    @cached_property
    def queries(self) -> set[str]:
        """In re-identification, the ids of the queries. The other samples are the gallery."""
        return set(self.fold.queries.get(self.part, ()))

    # Masks and boxes

    def mask_file(self, sample_id: str) -> MaskFile:
        sample = self.samples[sample_id]
        return MaskFile(self.masks / sample.mask, sample.mask_sha)

    def mask(self, sample_id: str) -> np.ndarray:
        """Return a sample's mask of class ids, at its original size."""
        return _read_mask(self.mask_file(sample_id))

    def resized_masks(self, side: int) -> np.ndarray:
        """Return the masks of all samples, as [samples, side, side]."""
        return np.array([resize_mask(self.mask(id_), side, side) for id_ in self.ids])

    @cached_property
    def boxes(self) -> dict[str, pd.DataFrame]:
        """Each sample's rows of the manifest's table of boxes, by sample id."""
        table = self.manifest.boxes
        assert table is not None
        by_sample = dict(list(table[table.sample_id.isin(self.ids)].groupby("sample_id")))
        no_boxes = table[:0]
        return {id_: by_sample.get(id_, no_boxes) for id_ in self.ids}

    # Few-shot episodes

    @property
    def episode_plan(self) -> Episodes:
        """The classes, settings and frozen episodes of a few-shot fold."""
        assert self.fold.episodes is not None
        return self.fold.episodes

    @cached_property
    def candidates(self) -> Candidates:
        """The samples that the training part's episodes are drawn from."""
        plan = self.episode_plan
        groups = self.manifest.by_id.group[self.ids]
        classes = plan.classes[self.part]
        return find_candidates(self.manifest, groups, classes, plan.floors, plan.training_pairs)

    @property
    def novel_class_ids(self) -> list[int]:
        """The ids of the novel classes, which are those that the fold does not train on."""
        novel = set(self.manifest.object_classes) - set(self.episode_plan.classes["train"])
        return [self.manifest.class_ids[name] for name in novel]

    @cached_property
    def label_lookup(self) -> np.ndarray:
        """Maps a mask's class ids to 1, 2, ... for the part's classes, else 0 or `IGNORE_ID`."""
        plan = self.episode_plan
        labels = np.zeros(256, np.uint8)
        if self.part != "test" and plan.novel_pixels == "ignore":
            labels[self.novel_class_ids] = IGNORE_ID
        class_ids = [self.manifest.class_ids[name] for name in plan.classes[self.part]]
        labels[class_ids] = range(1, len(class_ids) + 1)
        labels[IGNORE_ID] = IGNORE_ID
        return labels

    def episode_table(self) -> pd.DataFrame:
        """Return the frozen episodes as users see them, with the supports listed class by class."""
        units = self.units
        table = units[["episode_id", "shots", "episode_seed"]].assign(
            classes=units.class_names.map(list),
            query=units.sample_id,
            supports=[self._support_ids(episode) for episode in units.episode],
        )
        return table.reset_index(drop=True)

    def _support_ids(self, episode: Episode) -> list[str]:
        return [self.ids[index] for index in chain.from_iterable(episode.supports)]

    def _episode_units(self) -> pd.DataFrame:
        """Return a row for each frozen episode at each number of shots."""
        classes = self.episode_plan.classes[self.part]
        rows = [
            {
                "episode_id": f"seed{seed}-{number:04}-{shots}shot",
                "sample_id": self.ids[episode.query],
                "shots": shots,
                "episode_seed": seed,
                "class_name": classes[episode.classes[0]],
                "class_names": tuple(classes[index] for index in episode.classes),
                "episode": episode.with_shots(shots),
            }
            for shots in self.episode_plan.shots[self.part]
            for seed, number, episode in self.episode_plan.of(self.part)
        ]
        return pd.DataFrame(rows).set_index("episode_id", drop=False).rename_axis(None)
