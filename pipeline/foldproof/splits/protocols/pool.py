"""The samples that a protocol may use, and the rules that every drawn fold obeys."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import pandas as pd

from foldproof.data.manifest.tables import Manifest
from foldproof.splits.model import Fold
from foldproof.splits.protocols.assignment import assign_groups
from foldproof.splits.protocols.lineage import EarlierVersion
from foldproof.utils.errors import InputError
from foldproof.utils.text import format_count, format_list, suggest_name

# Reasons for withholding a sample. They are stored in split files.
SHARES_WITH_TEST = "shares a group with a test sample"
SHARES_WITH_VAL = "shares a group with a validation sample"
SEEN_IN_TRAINING = "was trained or selected on in an earlier version"
# Stands in place of a fold's name, where all folds divide the samples alike.
EVERY_FOLD = ""


@dataclass(frozen=True)
class SamplePool:
    """The samples that are still to be divided into parts, and those already withheld."""

    manifest: Manifest
    # The manifest's rows by id, with two more columns. Samples with the same `unit` must not lie
    # in different parts, and `domain` is the domain at the level that the split holds out.
    samples: pd.DataFrame
    # The reason for each id that is withheld.
    withheld: dict[str, str]
    seed: int
    # The earlier versions, oldest first, whose samples must stay in their parts.
    lineage: Sequence[EarlierVersion] = ()
    # The lines of the protocol's list files, by `ListFile.key`.
    listed: Mapping[str, list[str]] = field(default_factory=dict)

    @property
    def domains(self) -> list[str]:
        """Return the sorted names of the domains that have samples."""
        return sorted(self.samples.domain.unique())

    def withhold(self, ids: pd.Index, reason: str) -> SamplePool:
        """Return a pool in which `ids` are withheld."""
        withheld = self.withheld | dict.fromkeys(ids, reason)
        return replace(self, samples=self.samples.drop(index=ids), withheld=withheld)

    def require_known_domains(self, key: str, names: Sequence[str]) -> None:
        """Raise if `names`, the value of `split.<key>`, has one that is no domain."""
        domains = self.domains
        if unknown := set(names).difference(domains):
            name = min(unknown)
            raise InputError(
                f"split.{key}: expected a domain, found '{name}'. {suggest_name(name, domains)}"
            )

    def require_domain_count(self, protocol: str, minimum: int) -> None:
        """Raise if there are fewer domains than `protocol` needs."""
        domains = self.domains
        if len(domains) < minimum:
            raise InputError(
                f"{protocol}: expected at least {minimum} domains, found "
                f"{format_count(len(domains), 'domain')} ({format_list(domains)}). "
                "Declare domains on the dataset's source, or use `protocol: k-fold`."
            )

    def earlier_folds(self, name: str) -> list[Fold]:
        """Return the fold called `name` from each earlier version that has one, oldest first."""
        splits = (version.split for version in self.lineage)
        return [split.folds[name] for split in splits if name in split.folds]

    def earlier_parts(self, fold_name: str) -> pd.Series:
        """Return, by current id, the part of a fold that each known sample was last in."""
        parts: dict[str, str] = {}
        for version in self.lineage:
            folds = [
                fold
                for name, fold in version.split.folds.items()
                if fold_name in (name, EVERY_FOLD)
            ]
            in_version = {id_: "test" for fold in folds for id_ in version.current_ids(fold.test)}
            for fold in folds:
                if version is self.lineage[-1]:
                    # A new sample that may be a trained one in another form must not be tested.
                    suspects = version.suspects(fold.train + fold.val)
                    in_version |= {id_: "train" for id_ in suspects if id_ not in parts}
                # These come last, so that a sample which was in two parts is not tested.
                in_version |= dict.fromkeys(version.current_ids(fold.val), "val")
                in_version |= dict.fromkeys(version.current_ids(fold.train), "train")
            parts |= in_version
        return pd.Series(parts, dtype=object)

    def draw_part(
        self, fold_name: str, part: str, share: float, candidates: pd.DataFrame
    ) -> pd.Index:
        """Draw `share` of `candidates` for `part`, in whole units, and return their ids."""
        # Block 1 is the part, and block 0 is everything else.
        earlier_blocks = (self.earlier_parts(fold_name) == part).astype(int)
        shares = [1 - share, share]
        blocks = assign_groups(candidates, shares, f"{self.seed}/{part}", earlier_blocks)
        return candidates.index[blocks == 1]

    def source_part(self, part: str, *other_names: str) -> pd.Index:
        """Return the ids that the raw data's own split puts in `part`, or under `other_names`."""
        ids = self.samples.index[self.samples.split.isin([part, *other_names])]
        if ids.empty:
            source_parts = format_list(sorted(set(self.samples.split) - {""}))
            raise InputError(
                f"Expected samples whose own split is '{part}', found "
                f"{source_parts or 'no split in the raw data'}. Put {{split}} in the source's "
                "pattern, or give a share such as 0.2 in place of `source`."
            )
        return ids

    def build_fold(self, name: str, test: pd.Index, val: pd.Index | float) -> Fold:
        """Return the fold that has these test and validation ids, and trains on the others.

        `val` may be a share, which is drawn from what the test part leaves. The test part stays
        whole, and then the validation part: other samples of their units are withheld.
        """
        withheld = dict(self.withheld)
        earlier = self.earlier_parts(name)
        already_seen = test.intersection(earlier.index[earlier != "test"])
        withheld.update(dict.fromkeys(already_seen, SEEN_IN_TRAINING))

        def take(ids: pd.Index, rows: pd.DataFrame, reason: str) -> tuple[list[str], pd.DataFrame]:
            """Return the `ids` among `rows` and the rows of other units, and withhold the rest."""
            is_taken = rows.position.isin(self.samples.index.get_indexer(ids)).to_numpy()
            shares_unit = rows.unit_code.isin(rows.unit_code[is_taken])
            withheld.update(dict.fromkeys(rows.index[shares_unit & ~is_taken], reason))
            return rows.index[is_taken].tolist(), rows[~shares_unit]

        # Integers are much faster to look up than the ids and the names of units.
        remaining = self.samples[["unit", "domain_id", "class_name"]].assign(
            position=range(len(self.samples)), unit_code=pd.factorize(self.samples.unit)[0]
        )
        if len(already_seen):
            remaining = remaining.drop(index=already_seen)
        test_ids, remaining = take(test, remaining, SHARES_WITH_TEST)
        if isinstance(val, float):
            val = self.draw_part(name, "val", val, remaining)
        val_ids, remaining = take(val, remaining, SHARES_WITH_VAL)
        return Fold(remaining.index.tolist(), val_ids, test_ids, dict(sorted(withheld.items())))
