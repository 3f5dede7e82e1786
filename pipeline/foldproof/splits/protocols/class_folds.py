"""The `class-folds` protocol: each fold tests, in episodes, on classes that it never trains on.

A fold's test classes are also called novel, and the classes that it trains on are its base classes.
"""

from dataclasses import replace
from itertools import chain, islice
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, NonNegativeInt, PositiveInt, model_validator

from foldproof.data.episodes import Candidates
from foldproof.data.names import name_key
from foldproof.splits.episodes import Episodes, encode_episode, find_candidates, pair_names
from foldproof.splits.model import IN_NO_LIST, Fold
from foldproof.splits.protocols.base import Protocol
from foldproof.splits.protocols.fold_names import FoldName
from foldproof.splits.protocols.holdout import hold_out_test_part
from foldproof.splits.protocols.list_files import PAIRS, ListFile
from foldproof.splits.protocols.pool import SamplePool
from foldproof.splits.protocols.samplers import SAMPLERS, EpisodeRequest
from foldproof.utils.errors import InputError
from foldproof.utils.hashing import hash_value
from foldproof.utils.settings import Names, Share, as_list
from foldproof.utils.text import format_count, format_list, suggest_name

# RandomState takes a seed of 32 bits, which is this many hexadecimal digits of a hash.
_SEED_DIGITS = 8


class ClassFolds(Protocol):
    """Test in few-shot episodes on classes that were never trained on.

    With 20 classes and 4 folds, fold0 tests on the first five and learns from the other 15.
    Validation episodes are of those base classes, in groups that are held out of training.
    """

    scored_unit: ClassVar[str] = "episode"

    protocol: Literal["class-folds"] = "class-folds"
    """For few-shot tasks: each fold trains on its base classes, and tests on the other classes in
    frozen episodes of one query and a few labelled supports. The dataset needs class masks, or a
    class for each image."""

    folds: Annotated[int, Field(ge=2)] | dict[FoldName, Names] = 4
    """The number of folds, which each test on a block of consecutive classes, or each fold's name
    with its test classes. A mask class called `background` is in no fold."""

    test: Literal["classes", "source"] | Share = "classes"
    """The images that test episodes are drawn from. `classes` takes all that show a test class,
    `source` takes the download's own test part, and a number takes that share of the images."""

    validation: Share = 0.2
    """The share of the training images that is held out, in whole groups, for validation
    episodes."""

    novel_pixels: Literal["drop", "background", "ignore"] = "drop"
    """What happens to a training image that shows a test class. `drop` withholds the image,
    `background` labels those pixels as background, and `ignore` leaves them out of the loss. With
    `test: classes` there is no such image."""

    ways: PositiveInt = 1
    """The number of classes in an episode. Classification needs 2 or more."""

    shots: Annotated[list[PositiveInt], BeforeValidator(as_list)] = Field([1, 5], min_length=1)
    """The numbers of supports for each class at which to test. All use the same queries, and fewer
    shots take the first supports."""

    episodes: int = Field(1000, ge=1, le=100_000)
    """The number of test episodes for each fold and episode seed."""

    episode_seeds: int = Field(5, ge=1, le=100)
    """How many independent lists of test episodes each fold has. Results give the mean and the
    deviation over them."""

    validation_episodes: int = Field(200, ge=1, le=100_000)
    """The number of validation episodes for each fold. They have the fewest of `shots`, and use the
    base classes that have enough held-out images."""

    min_support_share: float = Field(0.001, ge=0, lt=1)
    """The share of its image that a class must cover for the image to be a support."""

    min_pixels: NonNegativeInt = 0
    """The number of pixels that a class must cover, in a support and in a query."""

    absent_queries: float = Field(0, ge=0, lt=1)
    """The share of the queries that do not show the episode's class. It needs `ways: 1`."""

    scarce_classes: Literal["error", "omit"] = "error"
    """What happens to a test class that is in fewer than `shots` + 1 groups. `error` stops the run,
    and `omit` leaves the class out and names it in every result."""

    sampler: Literal["uniform", "pfenet", "hsnet"] = "uniform"
    """How test episodes are drawn. `uniform` asks for every class equally often. `pfenet` takes the
    images in turn, then one of their classes. `hsnet` takes the pairs of image and class in turn,
    and may repeat a support. The last two follow those papers' code, and need `ways: 1` and no
    `absent_queries`."""

    only: str | None = None
    """A file in the dataset's curated folder that lists the ids to use, each optionally followed by
    a class id. Other samples are withheld. By default, all are used."""

    @model_validator(mode="after")
    def _require_compatible_choices(self) -> Self:
        if self.sampler != "uniform" and (self.ways > 1 or self.absent_queries):
            raise ValueError(f"`sampler: {self.sampler}` has one way and no absent queries.")
        if self.ways > 1 and self.absent_queries:
            raise ValueError("`absent_queries` needs `ways: 1`.")
        return self

    @property
    def list_files(self) -> list[ListFile]:
        return [ListFile(self.only, PAIRS)] if self.only else []

    def _draw_folds(self, pool: SamplePool) -> dict[str, Fold]:
        pairs = None
        if self.only:
            pairs = _listed_pairs(pool, pool.listed[ListFile(self.only, PAIRS).key])
            is_listed = pool.samples.index.isin([_sample_id(pair) for pair in pairs])
            pool = pool.withhold(pool.samples.index[~is_listed], IN_NO_LIST)
        classes = pool.manifest.object_classes
        folds = {}
        for name, novel in self._novel_classes(classes).items():
            base = [class_name for class_name in classes if class_name not in novel]
            fold = self._divide_samples(pool, name, novel, base)
            fold.episodes = self._draw_fold_episodes(pool, name, fold, novel, base, pairs)
            folds[name] = fold
        return folds

    def _novel_classes(self, classes: list[str]) -> dict[str, list[str]]:
        """Return the test classes of each fold, by its name."""
        if isinstance(self.folds, int):
            # One empty block is enough to raise the error below, however large `folds` is.
            n_blocks = min(self.folds, len(classes) + 1)
            blocks = np.array_split(np.array(classes, object), n_blocks)
            folds = {f"fold{number}": block.tolist() for number, block in enumerate(blocks)}
        else:
            folds = _match_class_names(self.folds, classes)
        has_too_few = any(
            len(novel) < self.ways or len(classes) - len(novel) < self.ways
            for novel in folds.values()
        )
        if not folds or has_too_few:
            raise InputError(
                f"class-folds: expected at least {self.ways} test classes and as many base classes "
                f"in each fold, found {format_count(len(classes), 'class', 'classes')} in all. "
                "Each fold needs as many classes as split.ways: lower that, or split.folds."
            )
        return folds

    def _divide_samples(
        self, pool: SamplePool, name: str, novel: list[str], base: list[str]
    ) -> Fold:
        """Return the fold's parts, still without episodes."""
        # Samples stay in their earlier parts only while the fold tests the same classes.
        earlier = [fold.episodes for fold in pool.earlier_folds(name) if fold.episodes]
        if any(episodes.novel_classes != set(novel) for episodes in earlier):
            pool = replace(pool, lineage=())
        contents = pool.manifest.class_shares
        ids = pool.samples.index
        with_novel_class = ids[ids.isin(contents.sample_id[contents.class_name.isin(novel)])]
        test = with_novel_class if self.test == "classes" else hold_out_test_part(pool, self.test)
        if self.novel_pixels == "drop" or not pool.manifest.annotation.labels_pixels:
            pool = pool.withhold(with_novel_class.difference(test), "shows a test class")
        return _stratify_by_main_class(pool, base).build_fold(name, test, self.validation)

    def _draw_fold_episodes(
        self,
        pool: SamplePool,
        name: str,
        fold: Fold,
        novel: list[str],
        base: list[str],
        pairs: list[str] | None,
    ) -> Episodes:
        """Draw validation episodes of the base classes, and test episodes of the novel ones."""
        floors = {
            "support": {"share": self.min_support_share, "pixels": float(self.min_pixels)},
            "query": {"share": 0.0, "pixels": float(self.min_pixels)},
        }
        episodes = Episodes(
            classes={"train": base},
            omitted={},
            novel_pixels=self.novel_pixels,
            ways=self.ways,
            shots={"val": [min(self.shots)], "test": sorted(set(self.shots))},
            floors=floors,
            drawn={},
        )
        if pairs is not None:
            train = set(fold.train)
            episodes.training_pairs = [pair for pair in pairs if _sample_id(pair) in train]
        for part, classes in (("val", base), ("test", novel)):
            shots = max(episodes.shots[part])
            groups = pool.samples.unit[fold.parts[part]]
            candidates = find_candidates(pool.manifest, groups, classes, floors, pairs)
            omitted = self._classes_to_omit(name, part, classes, candidates, shots)
            kept = [class_name for class_name in classes if class_name not in omitted]
            # Episodes number the classes, so the candidates are found again without the omitted.
            candidates = find_candidates(pool.manifest, groups, kept, floors, pairs)
            episodes.omitted[part] = omitted
            episodes.classes[part] = kept
            episodes.drawn[part] = self._draw_part_episodes(name, part, candidates, shots)
        return episodes

    def _classes_to_omit(
        self, fold_name: str, part: str, classes: list[str], candidates: Candidates, shots: int
    ) -> dict[str, str]:
        """Return the classes that have too few images for an episode, each with the reason.

        Validation makes do with the base classes that it has. The test part omits a class only
        with `scarce_classes: omit`, and raises otherwise.
        """
        scarce = {}
        for number, name in enumerate(classes):
            possible_shots = candidates.max_shots_for(number)
            if possible_shots < shots:
                n_images = max(0, possible_shots + 1)
                scarce[name] = f"has {n_images} of the {shots + 1} images that it needs"
        too_few_left = len(classes) - len(scarce) < self.ways
        may_omit = part == "val" or self.scarce_classes == "omit"
        if not too_few_left and (may_omit or not scarce):
            return scarce

        if part == "val":
            advice = "Raise split.validation"
        elif too_few_left:
            advice = "Lower split.shots"
        else:
            advice = "Lower split.shots, set `split.scarce_classes: omit`"
        shortages = format_list(f"{name} {reason}" for name, reason in scarce.items())
        raise InputError(
            f"Fold {fold_name}: expected {shots + 1} {part} images of a class, from different "
            f"groups and large enough to be supports, found that {shortages} [scarce-class]. "
            f"{advice}, or add data."
        )

    def _draw_part_episodes(
        self, fold_name: str, part: str, candidates: Candidates, shots: int
    ) -> list[list[str]]:
        """Return a list of encoded episodes for each episode seed."""
        is_test = part == "test"
        request = EpisodeRequest(candidates, shots, self.ways, self.absent_queries)
        sampler = SAMPLERS[self.sampler if is_test else "uniform"]
        n_episodes = self.episodes if is_test else self.validation_episodes
        n_seeds = self.episode_seeds if is_test else 1
        episodes_by_seed = []
        for number in range(n_seeds):
            seed = int(hash_value([self.seed, fold_name, part, number])[:_SEED_DIGITS], 16)
            # RandomState, unlike Generator, gives the same stream in every numpy release.
            episodes = islice(sampler(request, np.random.RandomState(seed)), n_episodes)
            episodes_by_seed.append([encode_episode(episode) for episode in episodes])
        return episodes_by_seed


def _match_class_names(folds: dict[str, list[str]], classes: list[str]) -> dict[str, list[str]]:
    """Return each fold's classes as the dataset spells them, once each. Raise on an unknown one."""
    spellings = {name_key(name): name for name in classes}
    for name in chain.from_iterable(folds.values()):
        if name_key(name) not in spellings:
            raise InputError(
                f"split.folds: expected a class, found '{name}'. {suggest_name(name, classes)}"
            )
    return {
        fold_name: list(dict.fromkeys(spellings[name_key(name)] for name in names))
        for fold_name, names in folds.items()
    }


def _stratify_by_main_class(pool: SamplePool, classes: list[str]) -> SamplePool:
    """Return the pool with each image's class set to the one of `classes` that fills most of it."""
    contents = pool.manifest.class_shares
    contents = contents[contents.class_name.isin(classes)].sort_values(["pixels", "class_id"])
    largest = contents.drop_duplicates("sample_id", keep="last").set_index("sample_id")
    main_classes = pool.samples.sample_id.map(largest.class_name).fillna("")
    return replace(pool, samples=pool.samples.assign(class_name=main_classes))


def _listed_pairs(pool: SamplePool, lines: list[str]) -> list[str]:
    """Return the `pair_names` that `lines` allow. A line with no class allows all of its image.

    A pair is "<sample id> <class id>", and a line with no class ends in that space.
    """
    contents = pool.manifest.class_shares
    pairs = pair_names(contents)
    return sorted(pairs[pairs.isin(lines) | (contents.sample_id + " ").isin(lines)])


def _sample_id(pair: str) -> str:
    return pair.rpartition(" ")[0]
