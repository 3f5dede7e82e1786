"""The samples that a protocol may use, and the rules that every drawn fold obeys."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import pandas as pd

from foldproof.data.manifest.tables import Manifest
from foldproof.splits.model import Fold
from foldproof.splits.protocols.assignment import assign_groups
from foldproof.splits.protocols.lineage import EarlierVersion
from foldproof.utils.errors import InputError
from foldproof.utils.text import suggest_name

SHARES_WITH_TEST = "shares a group with a test sample"
SHARES_WITH_VAL = "shares a group with a validation sample"
SEEN_IN_TRAINING = "was trained or selected on in an earlier version"
# In place of a fold's name, where all folds divide the samples alike.
EVERY_FOLD = ""


@dataclass(frozen=True)
class SamplePool:
    """`samples` is indexed by id. A `unit` must stay whole; `domain` is at the split's level.

    `lineage` holds the earlier versions, oldest first, whose sides must be kept.
    """

    manifest: Manifest
    samples: pd.DataFrame
    withheld: dict[str, str]
    seed: int
    lineage: Sequence[EarlierVersion] = ()
    listed: Mapping[str, list[str]] = field(default_factory=dict)

    def without(self, ids: pd.Index, reason: str) -> SamplePool:
        withheld = self.withheld | dict.fromkeys(ids, reason)
        return replace(self, samples=self.samples.drop(index=ids), withheld=withheld)

    def require_domains(self, parameter: str, names: Sequence[str]) -> None:
        domains = set(self.samples.domain.unique())
        for name in sorted(set(names) - domains):
            raise InputError(
                f"split.{parameter}: expected a domain, found '{name}'. {suggest_name(name, domains)}"
            )

    def earlier_folds(self, name: str) -> list[Fold]:
        return [each.split.folds[name] for each in self.lineage if name in each.split.folds]

    def earlier_parts(self, fold: str) -> pd.Series:
        """The part of `fold` that each known sample was last in, whatever its name was then."""
        parts: dict[str, str] = {}
        for version in self.lineage:
            own = [each for name, each in version.split.folds.items() if fold in (name, EVERY_FOLD)]
            found = {id_: "test" for each in own for id_ in version.current_ids(each.test)}
            for each in own:
                if version is self.lineage[-1]:
                    # A new sample that may be a trained one in another form must not be tested.
                    suspects = version.suspects(each.train + each.val)
                    found |= {id_: "train" for id_ in suspects if id_ not in parts}
                # These come last, so that a sample which was in two parts is not tested.
                found |= dict.fromkeys(version.current_ids(each.val), "val")
                found |= dict.fromkeys(version.current_ids(each.train), "train")
            parts |= found
        return pd.Series(parts, dtype=object)

    def draw(self, fold: str, part: str, share: float, among: pd.DataFrame) -> pd.Index:
        """The ids of `among` that go to `part`."""
        known = (self.earlier_parts(fold) == part).astype(int)
        return among.index[
            assign_groups(among, [1 - share, share], f"{self.seed}/{part}", known) == 1
        ]

    def fold(self, name: str, test: pd.Index, val: pd.Index | float) -> Fold:
        """Test stays whole, then validation; whatever shares a unit with either is withheld.

        `val` gives the validation ids, or the share to draw from what the test part leaves.
        """
        withheld = dict(self.withheld)
        earlier = self.earlier_parts(name)
        seen = test.intersection(earlier.index[earlier != "test"])
        withheld.update(dict.fromkeys(seen, SEEN_IN_TRAINING))

        def take(ids: pd.Index, rest: pd.DataFrame, reason: str) -> tuple[list[str], pd.DataFrame]:
            taken = rest.number.isin(self.samples.index.get_indexer(ids)).to_numpy()
            touching = rest.unit_number.isin(rest.unit_number[taken])
            withheld.update(dict.fromkeys(rest.index[touching & ~taken], reason))
            return rest.index[taken].tolist(), rest[~touching]

        samples = self.samples[["unit", "domain_id", "class_name"]].assign(
            number=range(len(self.samples)), unit_number=pd.factorize(self.samples.unit)[0]
        )
        test_ids, rest = take(
            test, samples.drop(index=seen) if len(seen) else samples, SHARES_WITH_TEST
        )
        if isinstance(val, float):
            val = self.draw(name, "val", val, rest)
        val_ids, rest = take(val, rest, SHARES_WITH_VAL)
        return Fold(rest.index.tolist(), val_ids, test_ids, dict(sorted(withheld.items())))
