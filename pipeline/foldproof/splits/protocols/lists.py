"""`lists`: the user's own files say which sample goes where."""

from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeInt, StringConstraints, field_validator

from foldproof.splits.model import IN_NO_LIST, Fold
from foldproof.splits.protocols.base import Protocol
from foldproof.splits.protocols.holdout import ONLY_FOLD
from foldproof.splits.protocols.pool import SamplePool
from foldproof.utils.errors import InputError
from foldproof.utils.parts import PARTS, Part
from foldproof.utils.settings import Names, Settings, Share

FoldName = Annotated[str, StringConstraints(pattern=r"^\w[\w+-]*$")]


class FoldLists(Settings):
    train: Names
    val: Names = Field(default_factory=list)
    test: Names
    counts: dict[Part, NonNegativeInt] = Field(default_factory=dict)


class Lists(Protocol):
    """Listed samples stay where they are listed, leaks included: the checker is what finds those.

    Without a `val` list, validation is drawn from the training list, by group.
    """

    protocol: Literal["lists"] = "lists"
    lists: dict[FoldName, FoldLists] = Field(min_length=1)
    validation: Share = 0.2

    @field_validator("lists", mode="before")
    @classmethod
    def _one_fold_needs_no_name(cls, given: Any) -> Any:
        return {ONLY_FOLD: given} if isinstance(given, dict) and set(PARTS) & set(given) else given

    @property
    def list_files(self) -> list[tuple[str, str]]:
        folds = self.lists.values()
        return sorted({(file, p) for fold in folds for p in PARTS for file in getattr(fold, p)})

    @property
    def largest_group_share(self) -> float:
        return 1.0

    def _folds(self, pool: SamplePool) -> dict[str, Fold]:
        return {name: self._fold(pool, name, files) for name, files in self.lists.items()}

    def _fold(self, pool: SamplePool, name: str, files: FoldLists) -> Fold:
        parts = {}
        for part in PARTS:
            ids = [id_ for file in getattr(files, part) for id_ in pool.listed[f"{part}: {file}"]]
            if len(ids) != (expected := files.counts.get(part, len(ids))):
                raise InputError(
                    f"{', '.join(getattr(files, part)) or name}: expected {expected:,} {part} "
                    f"samples, as `counts` says, found {len(ids):,} lines [count-mismatch]. "
                    "Scores on other counts do not compare. Correct one of the two."
                )
            parts[part] = sorted(id_ for id_ in ids if id_ not in pool.withheld)
        if not files.val:
            train = pool.samples[pool.samples.index.isin(parts["train"])]
            val = pool.draw(name, "val", self.validation, train)
            parts |= {"train": [id_ for id_ in parts["train"] if id_ not in val], "val": list(val)}
        unlisted = pool.samples.index.difference([id_ for ids in parts.values() for id_ in ids])
        withheld = pool.withheld | dict.fromkeys(unlisted, IN_NO_LIST)
        return Fold(parts["train"], parts["val"], parts["test"], dict(sorted(withheld.items())))
