"""The parameters and steps that all protocols share."""

import re
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

import pandas as pd
from pydantic import field_validator, model_validator

from foldproof.data.manifest.tables import Manifest, truncate_domains
from foldproof.splits.model import Fold, Split
from foldproof.splits.protocols.lineage import EarlierVersion, trace_samples
from foldproof.splits.protocols.pool import SHARES_WITH_TEST, SHARES_WITH_VAL, SamplePool
from foldproof.utils.errors import InputError
from foldproof.utils.settings import Names, Settings
from foldproof.utils.text import format_count, format_list, suggest_name

MOST_WITHHELD = 0.2
# In place of a part, for a list whose lines are read as "<id> <class id, if any>".
PAIRS = "pairs"
_SMALL_GROUP = 10
_UNIT_COLUMNS = {"group": "group", "copies": "dup_group", "none": "sample_id"}


class Protocol(Settings):
    # What is scored on its folds: a `sample`, an `episode` or a `query`.
    unit: ClassVar[str] = "sample"
    version: str = "v1"
    protocol: str
    seed: int = 0
    allow: Names = []  # noqa: RUF012 - pydantic copies defaults
    group_by: Literal["group", "copies", "none"] = "group"
    copies: Literal["together", "drop", "primary-domain"] = "together"
    primary_domain: str | None = None
    domain_level: str | None = None

    @field_validator("version")
    @classmethod
    def _numbered_or_draft(cls, version: str) -> str:
        if not re.fullmatch(r"v[1-9]\d*|draft", version):
            raise ValueError(f"expected v1, v2, ... or draft, found '{version}'.")
        return version

    @model_validator(mode="after")
    def _primary_domain_is_named(self) -> Self:
        if (self.copies == "primary-domain") != (self.primary_domain is not None):
            raise ValueError("`copies: primary-domain` and `primary_domain` go together.")
        return self

    @abstractmethod
    def _folds(self, pool: SamplePool) -> dict[str, Fold]: ...

    @property
    def parameters(self) -> dict[str, Any]:
        """What decides the draw. `allow` only permits, so it is not among them."""
        return self.model_dump(mode="json", exclude={"version", "allow"})

    @property
    def list_files(self) -> list[tuple[str, str]]:
        """Curated files and their parts. `draw` needs their ids as `listed["<part>: <file>"]`."""
        return []

    @property
    def largest_group_share(self) -> float:
        """How much of the data discovered links may join before the parts stop resembling it."""
        return 0.5

    def domains(self, manifest: Manifest) -> pd.Series:
        """Each sample's domain, at the level that this split holds out and scores."""
        levels = manifest.info.domain_levels
        level = self.domain_level or levels[-1]
        if level not in levels:
            raise InputError(
                f"split.domain_level: expected a level of the dataset's domains, found '{level}'. "
                + suggest_name(level, levels)
            )
        depth = len(levels) - levels[::-1].index(level)
        return truncate_domains(manifest.by_id.domain_id, depth)

    def draw(
        self,
        manifest: Manifest,
        lineage: Sequence[Split] = (),
        listed: Mapping[str, list[str]] | None = None,
        store: Path | None = None,
    ) -> dict[str, Fold]:
        samples = manifest.by_id.assign(domain=self.domains(manifest))
        samples["unit"] = samples[_UNIT_COLUMNS[self.group_by]]
        withheld = samples.unusable[samples.unusable != ""].to_dict()
        samples = samples[samples.unusable == ""]
        earlier = [trace_samples(split, manifest, store) for split in lineage]
        if copies := self._surplus_copies(samples, earlier):
            samples = samples.drop(index=list(copies))
        pool = SamplePool(manifest, samples, withheld | copies, self.seed, earlier, listed or {})
        _refuse_giant_group(pool.samples, manifest.links, self.largest_group_share)
        try:
            return self._sound_folds(pool)
        except InputError:
            if not lineage:
                raise
            # If a fresh draw fails too, its own error says why.
            self._sound_folds(replace(pool, lineage=()))
            raise InputError(
                f"Expected to keep the samples of {lineage[-1].version} on their sides, since only "
                "the data has changed, found that today's groups cross those sides too often, or "
                "that too many of its samples are gone. "
                "Change `split.seed` to draw afresh, and train again."
            ) from None

    def _sound_folds(self, pool: SamplePool) -> dict[str, Fold]:
        folds = self._folds(pool)
        for name, fold in folds.items():
            _refuse_unsound(name, fold, pool)
        return folds

    def _surplus_copies(
        self, samples: pd.DataFrame, lineage: Sequence[EarlierVersion]
    ) -> dict[str, str]:
        if self.copies == "together":
            return {}
        if self.copies == "drop":
            used = {
                id_
                for version in lineage[-1:]
                for fold in version.split.folds.values()
                for id_ in version.current_ids(fold.train + fold.val + fold.test)
            }
            is_used = samples.index.isin(used)
            keepers = pd.concat([samples[is_used], samples[~is_used]]).drop_duplicates("dup_group")
        else:
            primary = str(self.primary_domain)
            keepers = samples[(samples.domain_id + "/").str.startswith(f"{primary}/")]
            if keepers.empty:
                raise InputError(
                    f"split.primary_domain: expected a domain, found '{primary}'. "
                    + suggest_name(primary, set(samples.domain_id))
                )
        kept = samples.dup_group.map(keepers.groupby("dup_group").sample_id.first())
        return {id_: f"copy of {twin}" for id_, twin in kept.drop(keepers.index).dropna().items()}


def _refuse_giant_group(samples: pd.DataFrame, links: pd.DataFrame, share: float) -> None:
    sizes = samples.unit.value_counts()
    for unit in sizes.index[sizes > max(_SMALL_GROUP, share * len(samples))]:
        members = samples[samples.unit == unit]
        if members.declared_group.nunique() == 1 and members.declared_group.iloc[0]:
            continue
        inside = links[links.a.isin(members.index)].sort_values("score", kind="stable")
        kinds = (format_count(n, f"{kind} link") for kind, n in inside.kind.value_counts().items())
        weakest = (
            f"{a} ~ {b} ({kind}, {score:.2f})" for a, b, kind, score in inside[:3].to_numpy()
        )
        raise InputError(
            f"Expected no group to hold over {share:.0%} of the {len(samples):,} samples, found "
            f"one of {len(members):,} [large-group], joined by {format_list(kinds)}. Its weakest "
            f"links: {format_list(weakest)}. `foldproof audit` on the raw folder shows its pictures. "
            "Mark false pairs `different` in pairs.csv, declare the true groups in groups.csv, "
            "keep one of many copies with `split.copies: drop`, or switch a search off under the "
            "dataset's `links`."
        )


def _refuse_unsound(name: str, fold: Fold, pool: SamplePool) -> None:
    """Stop before a fold that cannot serve is frozen."""
    lost = [id_ for id_, why in fold.withheld.items() if why in (SHARES_WITH_TEST, SHARES_WITH_VAL)]
    sources = len(fold.train) + len(fold.val) + len(lost)
    if len(lost) > MOST_WITHHELD * sources:
        raise InputError(
            f"Fold {name}: expected to withhold at most {MOST_WITHHELD:.0%} of its {sources:,} "
            f"source samples, found {len(lost):,} that are copies of held-out samples or share a "
            f"group with them, such as {format_list(lost, 3)}. Keep copies in one domain with "
            "`split.copies: primary-domain`, set `group_scope: domain` if ids repeat by chance, "
            "or use a protocol that splits by group, such as `k-fold`."
        )
    for part, ids in fold.parts.items():
        if not ids and part in fold.needed_parts:
            raise InputError(
                f"Fold {name}: expected samples in the {part} part, found none [empty-part]. There "
                f"are {format_count(len(pool.samples), 'usable sample')} in "
                f"{format_count(pool.samples.unit.nunique(), 'group')}. Add data, or change the split."
            )
