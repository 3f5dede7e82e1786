"""Do the work of the `manifest` stage: turn labelled samples into a manifest."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from foldproof.data.manifest.groups import (
    POSSIBLE_PREFIX,
    RECOGNISED_PREFIX,
    all_ids_joined,
    columns_with,
    declared_id_columns,
    id_columns,
)
from foldproof.data.manifest.labels import LabelledSamples
from foldproof.data.manifest.settings import DatasetSettings, Expected
from foldproof.data.manifest.tables import SAMPLE_COLUMNS, Manifest, truncate_domains
from foldproof.data.names import name_key
from foldproof.links.discover import discover_links
from foldproof.links.groups import add_group_columns
from foldproof.utils.text import format_list


def build_manifest(
    labels: LabelledSamples, settings: DatasetSettings, raw: Path, converted: Path, store: Path
) -> Manifest:
    """Scan the samples, search for links between them, and join them into groups."""
    modality, annotation = labels.modality, labels.annotation
    switches = settings.links.model_dump()
    searched = {name: is_on for name, is_on in switches.items() if name in modality.searches}
    if annotation.classes_are_groups:
        # People are declared, and neighbouring distractors must not become a run.
        searched.pop("sequences", None)
    scan = modality.scan_dataset if any(searched.values()) else modality.scan_for_exact_copies
    samples = scan(labels.samples, raw, converted, store)
    readable = samples[samples.err == ""]
    class_rows = annotation.class_rows(labels, readable)
    class_rows = class_rows[class_rows.class_id.isin(labels.classes.class_id)]

    search = modality.link_search(raw, converted, store)
    # To be a variant of some picture says nothing about which video a frame is from.
    has_ids = (readable[declared_id_columns(readable)] != "").any(axis=1)
    with_ids = readable.assign(declared_group=readable.declared_group.where(has_ids, ""))
    links, contradictions = discover_links(with_ids, search, searched, labels.info.verdicts)

    info = replace(
        labels.info,
        settings_fingerprint=settings.fingerprint,
        searched={
            name: is_on
            for name, is_on in searched.items()
            if not (is_on and name in modality.implied_searches)
        },
        contradictions=contradictions,
        shortfalls=_describe_shortfalls(readable, class_rows.class_id.nunique(), settings.expect),
        profiles={name: modality.profile(rows) for name, rows in readable.groupby("domain_id")},
    )
    domains = _domain_table(samples, class_rows, len(info.domain_levels))
    columns = [
        *SAMPLE_COLUMNS,
        *annotation.columns,
        *modality.manifest_columns(samples),
        *id_columns(samples),
        *columns_with(RECOGNISED_PREFIX, samples),
        *columns_with(POSSIBLE_PREFIX, samples),
    ]
    grouped = add_group_columns(samples.assign(declared_group=all_ids_joined(samples)), links)
    samples = grouped.assign(declared_group=samples.declared_group)[columns].round({"sharpness": 1})
    return Manifest(samples, domains, labels.classes, links, info, labels.areas, labels.boxes)


def _domain_table(samples: pd.DataFrame, class_rows: pd.DataFrame, depth: int) -> pd.DataFrame:
    """Return the rows of domains.csv: one for each domain at each of `depth` levels."""
    rows = []
    for level in range(1, depth + 1):
        for name, members in samples.groupby(truncate_domains(samples.domain_id, level)):
            readable = members[members.err == ""]
            n_broken = len(members) - len(readable)
            class_ids = class_rows.class_id[class_rows.sample_id.isin(readable.sample_id)]
            parent, _, last_level = name.rpartition("/")
            rows.append(
                {
                    "domain_id": name,
                    "display_name": last_level,
                    "source": format_list(sorted(set(members.source))),
                    "n_samples": len(readable),
                    "n_classes": class_ids.nunique(),
                    "note": f"{n_broken} more could not be read" if n_broken else "",
                    "parent": parent,
                }
            )
    return pd.DataFrame(rows).sort_values("domain_id", ignore_index=True)


def _describe_shortfalls(readable: pd.DataFrame, n_classes: int, expect: Expected) -> list[str]:
    """Return a phrase such as "20 of 21 samples" for each count that is lower than expected."""
    if "mask" in readable:
        readable = readable[readable["mask"] != ""]
    domain_sizes = readable.domain_id.value_counts().rename(name_key)
    counts = [("samples", len(readable), expect.samples), ("classes", n_classes, expect.classes)]
    for domain, size in expect.domains.items():
        counts.append((f"in {domain}", domain_sizes.get(name_key(domain), 0), size))
    return [
        f"{actual:,} of {expected:,} {subject}"
        for subject, actual, expected in counts
        if expected and actual < expected
    ]
