"""The samples that a protocol may use, and the rules that every drawn fold obeys."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import pandas as pd

from foldproof.errors import InputError
from foldproof.manifest.tables import Manifest
from foldproof.protocols.deal import deal
from foldproof.splits.model import SAMPLE_FIELDS, Fold, Split
from foldproof.text import suggestion

SHARES_WITH_TEST = "shares a group with a test sample"
SHARES_WITH_VAL = "shares a group with a validation sample"
SEEN_IN_TRAINING = "was trained or selected on in an earlier version"
# In place of a fold's name, where all folds divide the samples alike.
EVERY_FOLD = ""


@dataclass(frozen=True)
class Pool:
    """`samples` is indexed by id. A `unit` must stay whole; `domain` is at the split's level.

    `lineage` holds the earlier versions, oldest first, whose sides must be kept.
    """

    manifest: Manifest
    samples: pd.DataFrame
    withheld: dict[str, str]
    seed: int
    lineage: Sequence[Split] = ()
    listed: Mapping[str, list[str]] = field(default_factory=dict)

    def without(self, ids: pd.Index, reason: str) -> Pool:
        withheld = self.withheld | dict.fromkeys(ids, reason)
        return replace(self, samples=self.samples.drop(index=ids), withheld=withheld)

    def require_domains(self, parameter: str, names: Sequence[str]) -> None:
        domains = set(self.samples.domain.unique())
        for name in sorted(set(names) - domains):
            raise InputError(
                f"split.{parameter}: expected a domain, found '{name}'. {suggestion(name, domains)}"
            )

    def earlier_parts(self, fold: str) -> pd.Series:
        """The part of `fold` that each known sample was last in. A renamed file is known too."""
        parts: dict[str, str] = {}
        by_hash: dict[str, str] = {}
        present = set(self.samples.index).union(self.withheld) if self.lineage else set()
        for split in self.lineage:
            own = (each for name, each in split.folds.items() if fold in (name, EVERY_FOLD))
            for part, ids in (item for each in own for item in each.parts.items()):
                parts.update(dict.fromkeys(ids, part))
                gone = (split.samples[id_] for id_ in ids if id_ not in present)
                by_hash.update({record[SAMPLE_FIELDS.index("hash")]: part for record in gone})
        renamed = self.samples.sha.map(by_hash).dropna().to_dict() if by_hash else {}
        return pd.Series(renamed | parts, dtype=object)

    def draw(self, fold: str, part: str, share: float, among: pd.DataFrame) -> pd.Index:
        """The ids of `among` that go to `part`."""
        known = (self.earlier_parts(fold) == part).astype(int)
        return among.index[deal(among, [1 - share, share], f"{self.seed}/{part}", known) == 1]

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
