"""The dataset card: README.md beside the manifest's tables."""

from collections.abc import Sequence

import pandas as pd

from foldproof.data.manifest.classes import NO_CLASS
from foldproof.data.manifest.settings import DatasetSettings
from foldproof.data.manifest.tables import Manifest
from foldproof.reports.summary import set_sizes
from foldproof.reports.templating import render
from foldproof.splits.checks.findings import Finding
from foldproof.splits.checks.leaks import with_connected_sets
from foldproof.utils.text import format_count

MOST_LISTED = 30


def render_card(
    name: str, settings: DatasetSettings, manifest: Manifest, findings: Sequence[Finding]
) -> str:
    samples = with_connected_sets(manifest)
    readable = samples[samples.err == ""]
    labelled = readable[readable.class_id != NO_CLASS]
    if not manifest.annotation.has_one_class:
        labelled = manifest.contents.join(samples.domain_id, on="sample_id")
    counts = pd.crosstab(labelled.class_name, labelled.domain_id).reindex(
        index=manifest.classes.canonical_name, columns=sorted(set(samples.domain_id)), fill_value=0
    )
    copies = readable[readable.dup_group.duplicated(keep=False)]
    copy_sets = [
        {
            "exact": rows.original.nunique() == 1,
            "ids": list(rows.index),
            "domains": set(rows.domain_id),
            "classes": set(rows.class_name),
        }
        for _, rows in copies.groupby("dup_group")
    ]
    return render(
        "card.md.jinja",
        name=name,
        settings=settings,
        manifest=manifest,
        samples=samples,
        readable=readable,
        counts=counts,
        empty_cells=int((counts == 0).sum().sum()),
        across=[each for each in copy_sets if len(each["domains"]) > 1],
        within=[each for each in copy_sets if len(each["domains"]) == 1],
        runs=list(set_sizes(samples.run).items()),
        findings=findings,
        errors=samples.err[samples.err != ""].to_dict(),
        excluded=samples.excluded[samples.excluded != ""].value_counts().sort_index(),
        groups=len(set(samples.declared_group) - {""}),
        most=MOST_LISTED,
        counted=format_count,
    )
