"""`class-folds`: each fold tests, in episodes, on classes that it never trains on."""

from dataclasses import replace
from itertools import islice
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, NonNegativeInt, PositiveInt, model_validator

from foldproof.data.episodes import Candidates
from foldproof.data.names import name_key
from foldproof.splits.episodes import Episodes, encode_episode, find_candidates, pair_names
from foldproof.splits.model import IN_NO_LIST, Fold
from foldproof.splits.protocols.base import PAIRS, Protocol
from foldproof.splits.protocols.holdout import fixed_test
from foldproof.splits.protocols.lists import FoldName
from foldproof.splits.protocols.pool import SamplePool
from foldproof.splits.protocols.samplers import SAMPLERS, Request
from foldproof.utils.errors import InputError
from foldproof.utils.hashing import hash_value
from foldproof.utils.settings import Names, Share, as_list
from foldproof.utils.text import format_count, format_list, suggest_name

HOLDS_TEST_CLASS = "shows a test class"


class ClassFolds(Protocol):
    """With 20 classes and 4 folds, fold0 tests on the first five and learns from the other 15.

    The test images are those that show a test class, the source's own test part, or a share.
    Validation episodes are of base classes, in groups held out of training.
    """

    unit: ClassVar[str] = "episode"
    protocol: Literal["class-folds"] = "class-folds"
    folds: Annotated[int, Field(ge=2)] | dict[FoldName, Names] = 4
    test: Literal["classes", "source"] | Share = "classes"
    validation: Share = 0.2
    novel_pixels: Literal["drop", "background", "ignore"] = "drop"
    ways: PositiveInt = 1
    shots: Annotated[list[PositiveInt], BeforeValidator(as_list)] = Field([1, 5], min_length=1)
    episodes: int = Field(1000, ge=1, le=100_000)
    episode_seeds: int = Field(5, ge=1, le=100)
    validation_episodes: int = Field(200, ge=1, le=100_000)
    min_support_share: float = Field(0.001, ge=0, lt=1)
    min_pixels: NonNegativeInt = 0
    absent_queries: float = Field(0, ge=0, lt=1)
    scarce_classes: Literal["error", "omit"] = "error"
    sampler: Literal["uniform", "pfenet", "hsnet"] = "uniform"
    only: str | None = None

    @model_validator(mode="after")
    def _choices_agree(self) -> Self:
        if self.sampler != "uniform" and (self.ways > 1 or self.absent_queries):
            raise ValueError(f"`sampler: {self.sampler}` has one way and no absent queries.")
        if self.ways > 1 and self.absent_queries:
            raise ValueError("`absent_queries` needs `ways: 1`.")
        return self

    @property
    def list_files(self) -> list[tuple[str, str]]:
        return [(self.only, PAIRS)] if self.only else []

    def _folds(self, pool: SamplePool) -> dict[str, Fold]:
        pairs = None
        if self.only:
            pairs = _listed_pairs(pool, pool.listed[f"{PAIRS}: {self.only}"])
            listed = pool.samples.index.isin([pair.rpartition(" ")[0] for pair in pairs])
            pool = pool.without(pool.samples.index[~listed], IN_NO_LIST)
        classes = pool.manifest.object_classes
        return {
            name: self._fold(pool, name, novel, [c for c in classes if c not in novel], pairs)
            for name, novel in self._test_classes(classes).items()
        }

    def _test_classes(self, classes: list[str]) -> dict[str, list[str]]:
        if isinstance(self.folds, int):
            blocks = np.array_split(np.array(classes, object), min(self.folds, len(classes) + 1))
            folds = {f"fold{number}": block.tolist() for number, block in enumerate(blocks)}
        else:
            known = {name_key(name): name for name in classes}
            for name in (
                n for names in self.folds.values() for n in names if name_key(n) not in known
            ):
                raise InputError(
                    f"split.folds: expected a class, found '{name}'. {suggest_name(name, classes)}"
                )
            folds = {
                fold: list(dict.fromkeys(known[name_key(name)] for name in names))
                for fold, names in self.folds.items()
            }
        if not folds or any(min(len(c), len(classes) - len(c)) < self.ways for c in folds.values()):
            raise InputError(
                f"class-folds: expected at least {self.ways} test classes and as many base classes "
                f"in each fold, found {format_count(len(classes), 'class', 'classes')} in all. Each "
                "fold needs as many classes as split.ways: lower that, or split.folds."
            )
        return folds

    def _fold(
        self,
        pool: SamplePool,
        name: str,
        novel: list[str],
        base: list[str],
        pairs: list[str] | None,
    ) -> Fold:
        # Sides are kept only while a fold tests the same classes.
        plans = (fold.episodes for fold in pool.earlier_folds(name))
        if any(
            plan and {*plan.classes["test"], *plan.omitted["test"]} != set(novel) for plan in plans
        ):
            pool = replace(pool, lineage=())
        contents, ids = pool.manifest.contents, pool.samples.index
        tainted = ids[ids.isin(contents.sample_id[contents.class_name.isin(novel)])]
        test = tainted if self.test == "classes" else fixed_test(pool, self.test)
        if self.novel_pixels == "drop" or not pool.manifest.annotation.labels_pixels:
            pool = pool.without(tainted.difference(test), HOLDS_TEST_CLASS)
        fold = _by_main_class(pool, base).fold(name, test, self.validation)
        floors = {
            "support": {"share": self.min_support_share, "pixels": float(self.min_pixels)},
            "query": {"share": 0.0, "pixels": float(self.min_pixels)},
        }
        shots = {"val": [min(self.shots)], "test": sorted(set(self.shots))}
        fold.episodes = plan = Episodes(
            {"train": base}, {}, self.novel_pixels, self.ways, shots, floors, {}
        )
        if pairs is not None:
            training = set(fold.train)
            plan.training_pairs = [pair for pair in pairs if pair.rpartition(" ")[0] in training]
        for part, wanted in (("val", base), ("test", novel)):
            groups = pool.samples.unit[fold.parts[part]]
            found = find_candidates(pool.manifest, groups, wanted, floors, pairs)
            plan.omitted[part] = self._scarce(name, part, wanted, found, max(shots[part]))
            plan.classes[part] = [each for each in wanted if each not in plan.omitted[part]]
            found = find_candidates(pool.manifest, groups, plan.classes[part], floors, pairs)
            plan.drawn[part] = self._drawn(name, part, found, max(shots[part]))
        return fold

    def _scarce(
        self, fold: str, part: str, classes: list[str], found: Candidates, shots: int
    ) -> dict[str, str]:
        """Validation makes do with the base classes that it has; the test part may not."""
        scarce = {
            name: f"has {max(0, most + 1)} of the {shots + 1} images that it needs"
            for number, name in enumerate(classes)
            if (most := found.most_shots(number)) < shots
        }
        too_few = len(classes) - len(scarce) < self.ways
        if too_few or (scarce and part == "test" and self.scarce_classes == "error"):
            ways_out = {
                "val": "Raise split.validation",
                "test": "Lower split.shots" + ", set `split.scarce_classes: omit`" * (not too_few),
            }
            raise InputError(
                f"Fold {fold}: expected {shots + 1} {part} images of a class, from different "
                f"groups and large enough to be supports, found that "
                f"{format_list(f'{name} {why}' for name, why in scarce.items())} [scarce-class]. "
                f"{ways_out[part]}, or add data."
            )
        return scarce

    def _drawn(self, fold: str, part: str, found: Candidates, shots: int) -> list[list[str]]:
        is_test = part == "test"
        request = Request(found, shots, self.ways, self.absent_queries)
        sampler = SAMPLERS[self.sampler if is_test else "uniform"]
        count = self.episodes if is_test else self.validation_episodes
        seeds = (
            int(hash_value([self.seed, fold, part, number])[:8], 16)
            for number in range(self.episode_seeds if is_test else 1)
        )
        # RandomState, unlike Generator, gives the same stream in every numpy release.
        streams = (sampler(request, np.random.RandomState(seed)) for seed in seeds)
        return [
            [encode_episode(episode) for episode in islice(stream, count)] for stream in streams
        ]


def _by_main_class(pool: SamplePool, classes: list[str]) -> SamplePool:
    """The pool, stratified by the one of `classes` that fills most of each image."""
    contents = pool.manifest.contents
    contents = contents[contents.class_name.isin(classes)].sort_values(["pixels", "class_id"])
    main = contents.drop_duplicates("sample_id", keep="last").set_index("sample_id").class_name
    names = pool.samples.sample_id.map(main).fillna("")
    return replace(pool, samples=pool.samples.assign(class_name=names))


def _listed_pairs(pool: SamplePool, lines: list[str]) -> list[str]:
    """A line that names no class stands for every class in its image."""
    contents = pool.manifest.contents
    names = pair_names(contents)
    return sorted(names[names.isin(lines) | (contents.sample_id + " ").isin(lines)])
