"""The `lists` protocol: the user's own files say which sample goes in which part."""

from typing import Any, Literal

from pydantic import Field, NonNegativeInt, field_validator

from foldproof.splits.model import IN_NO_LIST, Fold
from foldproof.splits.protocols.base import Protocol
from foldproof.splits.protocols.fold_names import ONLY_FOLD, FoldName
from foldproof.splits.protocols.list_files import ListFile
from foldproof.splits.protocols.pool import SamplePool
from foldproof.utils.errors import InputError
from foldproof.utils.parts import PARTS, Part
from foldproof.utils.settings import Names, Settings, Share


class FoldLists(Settings):
    """The list files of one fold. They lie in the dataset's curated folder."""

    train: Names
    """The file, or the files, that list the training samples, one on each line."""

    val: Names = Field(default_factory=list)
    """The files that list the validation samples. Without any, validation is drawn from the
    training list."""

    test: Names
    """The files that list the test samples."""

    counts: dict[Part, NonNegativeInt] = Field(default_factory=dict)
    """How many samples the lists of each part must name, such as `{train: 392, test: 122}`. Any
    other number stops the run."""

    def files(self, part: Part) -> list[ListFile]:
        return [ListFile(name, part) for name in getattr(self, part)]


class Lists(Protocol):
    """Take the parts from your own list files, such as those of a published split.

    Listed samples stay where they are listed, leaks included: the check then reports those.
    """

    protocol: Literal["lists"] = "lists"
    """Takes the parts from your own list files. Samples stay where they are listed, and the check
    reports any leak. A sample in no list is withheld."""

    lists: dict[FoldName, FoldLists] = Field(min_length=1)
    """The `train`, `val` and `test` files, in the dataset's curated folder, under each fold's name.
    For a single fold, leave the name out: `{train: train.txt, test: test.txt}`."""

    validation: Share = 0.2
    """The share of the training list to validate on, in whole groups, if a fold has no `val`."""

    @field_validator("lists", mode="before")
    @classmethod
    def _name_a_single_fold(cls, value: Any) -> Any:
        is_single_fold = isinstance(value, dict) and any(part in value for part in PARTS)
        return {ONLY_FOLD: value} if is_single_fold else value

    @property
    def list_files(self) -> list[ListFile]:
        files: set[ListFile] = set()
        for fold_lists in self.lists.values():
            for part in PARTS:
                files.update(fold_lists.files(part))
        return sorted(files)

    @property
    def max_group_share(self) -> float:
        return 1.0

    def _draw_folds(self, pool: SamplePool) -> dict[str, Fold]:
        return {name: self._build_fold(pool, name, lists) for name, lists in self.lists.items()}

    def _build_fold(self, pool: SamplePool, name: str, lists: FoldLists) -> Fold:
        train, val, test = (_listed_ids(pool, name, lists, part) for part in PARTS)
        if not lists.val:
            candidates = pool.samples[pool.samples.index.isin(train)]
            drawn = pool.draw_part(name, "val", self.validation, candidates)
            train = [id_ for id_ in train if id_ not in drawn]
            val = list(drawn)
        unlisted = pool.samples.index.difference(train + val + test)
        withheld = pool.withheld | dict.fromkeys(unlisted, IN_NO_LIST)
        return Fold(train, val, test, dict(sorted(withheld.items())))


def _listed_ids(pool: SamplePool, fold_name: str, lists: FoldLists, part: Part) -> list[str]:
    """Return the usable ids that are listed for `part`. Raise if the lines contradict `counts`."""
    files = lists.files(part)
    ids = [id_ for file in files for id_ in pool.listed[file.key]]
    expected = lists.counts.get(part, len(ids))
    if len(ids) != expected:
        raise InputError(
            f"{', '.join(file.name for file in files) or fold_name}: expected {expected:,} {part} "
            f"samples, as `counts` says, found {len(ids):,} lines [count-mismatch]. "
            "Scores on other counts do not compare. Correct one of the two."
        )
    return sorted(id_ for id_ in ids if id_ not in pool.withheld)
