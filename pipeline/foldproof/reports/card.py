"""Render a dataset's card: the README.md beside the manifest's tables."""

from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from foldproof.data.manifest.classes import NO_CLASS
from foldproof.data.manifest.settings import DatasetSettings
from foldproof.data.manifest.tables import Manifest
from foldproof.reports.summary import set_sizes
from foldproof.reports.templating import render
from foldproof.splits.checks.findings import Finding
from foldproof.splits.checks.tables import with_connected_sets
from foldproof.utils.text import format_count

# The card cuts off longer lists, and says which file has the rest.
_MAX_LIST_ITEMS = 30
_MAX_CLASSES = 300
_MAX_IDS_PER_SET = 6


class _CopySet(NamedTuple):
    """Samples that are copies of each other, and the domains and classes that they have."""

    ids: list[str]
    is_exact: bool
    domains: set[str]
    classes: set[str]


def render_card(
    name: str, settings: DatasetSettings, manifest: Manifest, findings: Sequence[Finding]
) -> str:
    """Return the card of the dataset `name`, as Markdown."""
    samples = with_connected_sets(manifest)
    readable = samples[samples.err == ""]
    counts = _class_counts(manifest, samples)
    copy_sets = _copy_sets(readable)
    return render(
        "card.md.jinja",
        name=name,
        settings=settings,
        manifest=manifest,
        samples=samples,
        readable=readable,
        counts=counts,
        n_empty_cells=int((counts == 0).sum().sum()),
        copies_across_domains=[copies for copies in copy_sets if len(copies.domains) > 1],
        copies_within_domains=[copies for copies in copy_sets if len(copies.domains) == 1],
        runs=list(set_sizes(samples.run).items()),
        findings=findings,
        errors=samples.err[samples.err != ""].to_dict(),
        excluded=samples.excluded[samples.excluded != ""].value_counts().sort_index(),
        n_groups=len(set(samples.declared_group) - {""}),
        max_items=_MAX_LIST_ITEMS,
        max_classes=_MAX_CLASSES,
        max_ids=_MAX_IDS_PER_SET,
        format_count=format_count,
    )


def _class_counts(manifest: Manifest, samples: pd.DataFrame) -> pd.DataFrame:
    """Count the samples that show each class (the rows) in each domain (the columns)."""
    if manifest.annotation.one_class_per_sample:
        labelled = samples[(samples.err == "") & (samples.class_id != NO_CLASS)]
    else:
        labelled = manifest.class_shares.join(samples.domain_id, on="sample_id")
    return pd.crosstab(labelled.class_name, labelled.domain_id).reindex(
        index=manifest.classes.canonical_name, columns=sorted(set(samples.domain_id)), fill_value=0
    )


def _copy_sets(samples: pd.DataFrame) -> list[_CopySet]:
    copies = samples[samples.dup_group.duplicated(keep=False)]
    return [
        _CopySet(
            ids=list(members.index),
            is_exact=members.exact_set.nunique() == 1,
            domains=set(members.domain_id),
            classes=set(members.class_name),
        )
        for _, members in copies.groupby("dup_group")
    ]
