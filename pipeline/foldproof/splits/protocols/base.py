"""The base class of the protocols: the keys that all share, and the steps around each draw."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

import pandas as pd
from pydantic import field_validator, model_validator

from foldproof.data.manifest.tables import Manifest, truncate_domains
from foldproof.splits.model import DRAFT, Fold, Split
from foldproof.splits.protocols.lineage import EarlierVersion, trace_samples
from foldproof.splits.protocols.list_files import ListFile
from foldproof.splits.protocols.pool import SHARES_WITH_TEST, SHARES_WITH_VAL, SamplePool
from foldproof.splits.storage import FROZEN_VERSION
from foldproof.utils.errors import InputError
from foldproof.utils.settings import Names, Settings
from foldproof.utils.text import format_count, format_list, suggest_name

# The share of the samples left for training and validation that may be withheld as twins.
_MAX_WITHHELD_SHARE = 0.2
# A group of up to this size is never too large, however small the dataset is.
_SMALL_GROUP_SIZE = 10
# For each value of `group_by`, the manifest's column whose sets must stay in one part.
_UNIT_COLUMNS = {"group": "group", "copies": "dup_group", "none": "sample_id"}


class Protocol(Settings):
    """A benchmark's `split` section, which says how the samples are divided into folds."""

    # What is scored on its folds: a "sample", an "episode" or a "query".
    scored_unit: ClassVar[str] = "sample"

    # The order and the defaults of every protocol's fields are hashed into fingerprints.
    version: str = "v1"
    """`v1`, `v2` and so on name a split that is drawn once and then frozen; set the next one when
    the data or these keys change. `draft` is drawn again whenever its inputs change."""

    protocol: str
    """The way in which the samples are divided."""

    seed: int = 0
    """The seed of the draw. The same seed and data give the same split on every machine."""

    allow: Names = []  # noqa: RUF012 - pydantic copies defaults
    """The codes of leaks to permit, such as `group-across-parts`, to reproduce a published protocol
    that leaks. Every result then names them. It does not change the draw."""

    group_by: Literal["group", "copies", "none"] = "group"
    """What must stay in one part. `group` keeps copies, videos and declared groups together,
    `copies` keeps only copies together, and `none` places each sample by itself."""

    copies: Literal["together", "drop", "primary-domain"] = "together"
    """What to do with copies of one sample. `together` keeps them all, `drop` keeps one of each
    set, and `primary-domain` withholds the copies that other domains have of samples in
    `primary_domain`."""

    primary_domain: str | None = None
    """The domain that keeps its samples under `copies: primary-domain`. Set both or neither."""

    domain_level: str | None = None
    """If domains are nested, the level to hold out and to score, such as `site`. The default is
    the innermost level."""

    @field_validator("version")
    @classmethod
    def _require_numbered_or_draft(cls, version: str) -> str:
        if version != DRAFT and not FROZEN_VERSION.fullmatch(version):
            raise ValueError(f"expected v1, v2, ... or draft, found '{version}'.")
        return version

    @model_validator(mode="after")
    def _require_primary_domain(self) -> Self:
        if (self.copies == "primary-domain") != (self.primary_domain is not None):
            raise ValueError("`copies: primary-domain` and `primary_domain` go together.")
        return self

    @abstractmethod
    def _draw_folds(self, pool: SamplePool) -> dict[str, Fold]:
        """Divide the usable samples, and return the folds by name."""

    @property
    def parameters(self) -> dict[str, Any]:
        """Return the keys that decide the draw. `allow` only permits, so it is not among them."""
        return self.model_dump(mode="json", exclude={"version", "allow"})

    @property
    def list_files(self) -> list[ListFile]:
        """Return the curated files whose lines `draw` needs in `listed`."""
        return []

    @property
    def max_group_share(self) -> float:
        """Return the largest share of the samples that one discovered group may hold."""
        return 0.5

    def domains(self, manifest: Manifest) -> pd.Series:
        """Return each sample's domain, at the level that this split holds out and scores."""
        levels = manifest.info.domain_levels
        level = self.domain_level or levels[-1]
        if level not in levels:
            raise InputError(
                f"split.domain_level: expected a level of the dataset's domains, found '{level}'. "
                + suggest_name(level, levels)
            )
        # If two levels have one name, the inner one is meant.
        depth = len(levels) - levels[::-1].index(level)
        return truncate_domains(manifest.by_id.domain_id, depth)

    def draw(
        self,
        manifest: Manifest,
        lineage: Sequence[Split] = (),
        listed: Mapping[str, list[str]] | None = None,
        store: Path | None = None,
    ) -> dict[str, Fold]:
        """Divide the manifest's samples, and return the folds by name.

        `lineage` holds earlier versions, oldest first, whose samples must stay in their parts.
        `store` helps to recognise those that were re-encoded. `listed` comes from `read_lists`.
        """
        samples = manifest.by_id.assign(domain=self.domains(manifest))
        # A unit is the set of samples that must stay in one part.
        samples["unit"] = samples[_UNIT_COLUMNS[self.group_by]]
        unusable = samples.unusable[samples.unusable != ""].to_dict()
        samples = samples[samples.unusable == ""]
        earlier = [trace_samples(split, manifest, store) for split in lineage]
        if copies := self._surplus_copies(samples, earlier):
            samples = samples.drop(index=list(copies))
        pool = SamplePool(manifest, samples, unusable | copies, self.seed, earlier, listed or {})
        _refuse_giant_group(pool.samples, manifest.links, self.max_group_share)
        try:
            return self._draw_usable_folds(pool)
        except InputError:
            if not lineage:
                raise
            # If a fresh draw fails too, its own error says why.
            self._draw_usable_folds(replace(pool, lineage=()))
            raise InputError(
                f"Expected to keep the samples of {lineage[-1].version} in their parts, since only "
                "the data has changed, found that too many of today's groups span several parts, "
                "or that too many of its samples are gone. "
                "Change `split.seed` to draw afresh, and train again."
            ) from None

    def _draw_usable_folds(self, pool: SamplePool) -> dict[str, Fold]:
        """Draw the folds, and raise before one that cannot be used is frozen."""
        folds = self._draw_folds(pool)
        for name, fold in folds.items():
            _refuse_too_many_withheld(name, fold)
            _refuse_empty_parts(name, fold, pool)
        return folds

    def _surplus_copies(
        self, samples: pd.DataFrame, lineage: Sequence[EarlierVersion]
    ) -> dict[str, str]:
        """Return the ids that the key `copies` withholds, each with the reason."""
        if self.copies == "together":
            return {}
        if self.copies == "drop":
            kept = _one_of_each_copy_set(samples, lineage)
        else:
            kept = _samples_in_primary_domain(samples, str(self.primary_domain))
        kept_copy = samples.dup_group.map(kept.groupby("dup_group").sample_id.first())
        surplus = kept_copy.drop(kept.index).dropna()
        return {id_: f"copy of {kept_id}" for id_, kept_id in surplus.items()}


def _one_of_each_copy_set(samples: pd.DataFrame, lineage: Sequence[EarlierVersion]) -> pd.DataFrame:
    """Return one sample of each set of copies, preferring one that the previous version used."""
    used: set[str] = set()
    if lineage:
        previous = lineage[-1]
        for fold in previous.split.folds.values():
            used.update(previous.current_ids(fold.train + fold.val + fold.test))
    is_used = samples.index.isin(used)
    return pd.concat([samples[is_used], samples[~is_used]]).drop_duplicates("dup_group")


def _samples_in_primary_domain(samples: pd.DataFrame, domain: str) -> pd.DataFrame:
    inside = samples[(samples.domain_id + "/").str.startswith(f"{domain}/")]
    if inside.empty:
        raise InputError(
            f"split.primary_domain: expected a domain, found '{domain}'. "
            + suggest_name(domain, set(samples.domain_id))
        )
    return inside


def _refuse_giant_group(samples: pd.DataFrame, links: pd.DataFrame, max_share: float) -> None:
    """Raise if one unit holds over `max_share` of the samples, unless the user declared it."""
    sizes = samples.unit.value_counts()
    for unit in sizes.index[sizes > max(_SMALL_GROUP_SIZE, max_share * len(samples))]:
        members = samples[samples.unit == unit]
        is_declared = members.declared_group.nunique() == 1 and members.declared_group.iloc[0]
        if is_declared:
            continue
        unit_links = links[links.a.isin(members.index)].sort_values("score", kind="stable")
        link_counts = (
            format_count(count, f"{kind} link")
            for kind, count in unit_links.kind.value_counts().items()
        )
        weakest = (
            f"{link.a} ~ {link.b} ({link.kind}, {link.score:.2f})"
            for link in unit_links[:3].itertuples()
        )
        raise InputError(
            f"Expected no group to hold over {max_share:.0%} of the {len(samples):,} samples, "
            f"found one of {len(members):,} [large-group], joined by {format_list(link_counts)}. "
            f"Its weakest links: {format_list(weakest)}. "
            "`foldproof audit` on the raw folder shows its pictures. "
            "Mark false pairs `different` in pairs.csv, declare the true groups in groups.csv, "
            "exclude the tiles along a border to divide a chain of overlaps, "
            "keep one of many copies with `split.copies: drop`, or switch a search off under the "
            "dataset's `links`."
        )


def _refuse_too_many_withheld(name: str, fold: Fold) -> None:
    reasons = (SHARES_WITH_TEST, SHARES_WITH_VAL)
    lost = [id_ for id_, reason in fold.withheld.items() if reason in reasons]
    n_sources = len(fold.train) + len(fold.val) + len(lost)
    if len(lost) > _MAX_WITHHELD_SHARE * n_sources:
        raise InputError(
            f"Fold {name}: expected to withhold at most {_MAX_WITHHELD_SHARE:.0%} of its "
            f"{n_sources:,} source samples, found {len(lost):,} that are copies of held-out "
            f"samples or share a group with them, such as {format_list(lost, 3)}. Keep copies in "
            "one domain with `split.copies: primary-domain`, set `group_scope: domain` if ids "
            "repeat by chance, or use a protocol that splits by group, such as `k-fold`."
        )


def _refuse_empty_parts(name: str, fold: Fold, pool: SamplePool) -> None:
    for part in fold.required_parts:
        if not fold.parts[part]:
            raise InputError(
                f"Fold {name}: expected samples in the {part} part, found none [empty-part]. There "
                f"are {format_count(len(pool.samples), 'usable sample')} in "
                f"{format_count(pool.samples.unit.nunique(), 'group')}. "
                "Add data, or change the split."
            )
