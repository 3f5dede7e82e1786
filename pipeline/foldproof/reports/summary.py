"""The few lines that both the terminal and the report begin with."""

from collections.abc import Sequence

import pandas as pd

from foldproof.data.manifest.labels import LabelledSamples
from foldproof.data.manifest.tables import Manifest
from foldproof.splits.checks.findings import Finding
from foldproof.splits.checks.leaks import with_connected_sets
from foldproof.utils.text import format_count, format_list


def verdict(findings: Sequence[Finding], has_split: bool, not_checked: Sequence[str]) -> str:
    errors, allowed = (
        ", ".join(dict.fromkeys(each.code for each in findings if each.severity == severity))
        for severity in ("error", "allowed")
    )
    if errors:
        sentence = f"The split fails: {errors}."
    elif allowed:
        sentence = f"The split leaks, as allowed: {allowed}."
    else:
        sentence = "No leaks found." if has_split else "The files were checked."
    return sentence + (f" Not checked: {'; '.join(not_checked)}." if not_checked else "")


def set_sizes(names: pd.Series) -> pd.Series:
    """The size of each named set that has several members, largest first."""
    sizes = names[names != ""].value_counts().sort_index()
    return sizes[sizes > 1].sort_values(ascending=False, kind="stable")


def describe_links(manifest: Manifest) -> list[str]:
    links, lines = manifest.links, []
    for kind, sign in (("exact", "="), ("near", "~")):
        if len(pairs := links[links.kind == kind]):
            examples = format_list(pairs.a + f" {sign} " + pairs.b, 2)
            lines.append(f"{format_count(len(pairs), f'{kind} link')}: {examples}")
    if len(runs := set_sizes(with_connected_sets(manifest).run)):
        lines.append(
            f"{format_count(len(runs), 'run')} of consecutive frames, holding {runs.sum():,}"
        )
    return lines or [f"No copies{' or runs of frames' * ('sequences' in manifest.info.searched)}."]


def describe_labels(labels: LabelledSamples) -> str:
    samples, classes, info = labels.samples, labels.classes, labels.info
    domains = [
        f"{name} ({n:,})" for name, n in samples.domain_id.value_counts().sort_index().items()
    ]
    noun = labels.modality.listed_noun
    lines = [
        f"Found {format_count(len(samples), noun)}; ignored "
        f"{format_count(info.ignored_files, 'other file')}.",
        f"  {format_count(len(domains), 'domain')}: {format_list(domains, 10)}",
    ]
    if len(names := classes.canonical_name):
        lines.append(f"  {format_count(len(names), 'class', 'classes')}: {format_list(names, 10)}")
    merged = classes[classes.aliases != ""]
    if len(merged):
        lines.append(f"  merged: {format_list(merged.aliases + ' -> ' + merged.canonical_name)}")
    if groups := set(samples.declared_group) - {""}:
        lines.append(
            f"  {format_count(len(groups), 'declared group')}: {format_list(sorted(groups))}"
        )
        if lacking := int((samples.declared_group == "").sum()):
            why = (
                "of no person: distractors or junk"
                if labels.annotation.classes_are_groups
                else "without a group id"
            )
            lines.append(f"  {format_count(lacking, 'sample')} {why}")
    if columns := info.value_columns:
        lines.append(
            f"  {format_count(len(columns), 'column')} of values: {format_list(columns, 20)}"
        )
    if info.unused_columns:
        lines.append(f"  columns not used: {format_list(info.unused_columns, 20)}")
    return "\n".join(lines)
