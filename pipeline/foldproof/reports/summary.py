"""Summarise a dataset and its findings in a few lines, for the terminal and the report."""

from collections.abc import Sequence

import pandas as pd

from foldproof.data.manifest.labels import LabelledSamples
from foldproof.data.manifest.tables import Manifest
from foldproof.splits.checks.findings import Finding, Severity
from foldproof.splits.checks.tables import with_connected_sets
from foldproof.utils.text import format_count, format_list
lazy from foldproof.data.reading.roles import Role


def verdict(findings: Sequence[Finding], has_split: bool, not_checked: Sequence[str]) -> str:
    """Return a sentence on whether the split passes, and another on what was not checked."""
    questions = _list_codes(findings, "question")
    if errors := _list_codes(findings, "error"):
        sentence = f"The split fails: {errors}."
        if questions:
            sentence += f" Still undecided: {questions}."
    elif questions:
        sentence = f"Undecided: {questions}. A leak may hide there until that is answered."
    elif allowed := _list_codes(findings, "allowed"):
        sentence = f"The split leaks, as allowed: {allowed}."
    elif has_split:
        sentence = "No leaks found."
    else:
        sentence = "There is no split to check. The files were checked."
    if not_checked:
        sentence += f" Not checked: {'; '.join(not_checked)}."
    return sentence


def _list_codes(findings: Sequence[Finding], severity: Severity) -> str:
    codes = (finding.code for finding in findings if finding.severity == severity)
    return ", ".join(dict.fromkeys(codes))


def set_sizes(set_names: pd.Series) -> pd.Series:
    """Return the size of each set with several members, largest first. "" names no set."""
    sizes = set_names[set_names != ""].value_counts().sort_index()
    return sizes[sizes > 1].sort_values(ascending=False, kind="stable")


def describe_links(manifest: Manifest) -> list[str]:
    """Return a line on each kind of link that was found."""
    lines = []
    for kind, sign in (("exact", "="), ("near", "~"), ("overlap", "&"), ("view", "&")):
        links = manifest.links[manifest.links.kind == kind]
        if len(links):
            examples = format_list(links.a + f" {sign} " + links.b, 2)
            lines.append(f"{format_count(len(links), f'{kind} link')}: {examples}")
    run_sizes = set_sizes(with_connected_sets(manifest).run)
    if len(run_sizes):
        runs = format_count(len(run_sizes), "run")
        lines.append(f"{runs} of consecutive frames, holding {run_sizes.sum():,}")
    if lines:
        return lines
    if manifest.info.searched.get("near") is False:
        return ["No exact copies."]
    can_have_runs = manifest.info.searched.get("sequences")
    return ["No copies or runs of frames." if can_have_runs else "No copies."]


def describe_labels(labels: LabelledSamples) -> str:
    """Describe how the raw data was read: its samples, domains, classes, groups and columns."""
    info = labels.info
    domain_sizes = labels.samples.domain_id.value_counts().sort_index()
    domains = [f"{name} ({size:,})" for name, size in domain_sizes.items()]
    details = [
        f"{format_count(len(domains), 'domain')}: {format_list(domains, 10)}",
        *_describe_classes(labels.classes),
        *_describe_groups(labels),
    ]
    if columns := info.value_columns:
        details.append(
            f"{format_count(len(columns), 'column')} of values: {format_list(columns, 20)}"
        )
    for title, fields in (
        ("recognised as ids", labels.found("group")),
        ("possibly ids", labels.found("unknown")),
    ):
        if fields:
            details.append(f"{title}: {format_list(field.name for field in fields)}")
    if info.unused_columns:
        details.append(f"columns not used: {format_list(info.unused_columns, 20)}")
    # Only samples that have been read have a hash.
    is_cut = labels.modality.cuts_files and "sha" in labels.samples
    noun = labels.modality.noun if is_cut else labels.modality.listed_noun
    heading = (
        f"Found {format_count(len(labels.samples), noun)}; "
        f"ignored {format_count(info.ignored_files, 'other file')}."
    )
    return "\n  ".join([heading, *details])


def _describe_classes(classes: pd.DataFrame) -> list[str]:
    lines = []
    names = classes.canonical_name
    if len(names):
        lines.append(f"{format_count(len(names), 'class', 'classes')}: {format_list(names, 10)}")
    merged = classes[classes.aliases != ""]
    if len(merged):
        lines.append(f"merged: {format_list(merged.aliases + ' -> ' + merged.canonical_name)}")
    return lines


def _describe_groups(labels: LabelledSamples) -> list[str]:
    declared = labels.samples.declared_group
    groups = sorted(set(declared) - {""})
    if not groups:
        return []
    lines = [f"{format_count(len(groups), 'declared group')}: {format_list(groups)}"]
    if n_ungrouped := int((declared == "").sum()):
        ungrouped = format_count(n_ungrouped, "sample")
        if labels.annotation.classes_are_groups:
            lines.append(f"{ungrouped} of no person: distractors or junk")
        else:
            lines.append(f"{ungrouped} without a group id")
    return lines


_ROLE_TITLES = {
    "sample": "samples",
    "part": "parts",
    "label": "labels",
    "domain": "domains",
    "group": "groups",
    "unknown": "possible ids",
    "time": "time",
    "attribute": "attributes",
    "annotation": "annotations",
    "ignored": "ignored",
}


def summarise_roles(roles: Sequence[Role]) -> dict[str, str]:
    """Return a reading as one line for each role, by title. findings.json has all of it."""
    lines = {}
    for role, title in _ROLE_TITLES.items():
        own = [line for line in roles if line.role == role]
        if role == "ignored" or role == "attribute":
            # A name has many pieces, and few of them tell a person anything.
            own = [line for line in own if not line.source.endswith("of the path")]
        is_brief = role in ("attribute", "time", "ignored") or (role == "unknown" and len(own) > 2)
        entries = [
            source if not detail or (is_brief and "`" in source) else f"{source} ({detail})"
            for _, source, detail in own
        ]
        text = format_list(entries, 10, "; ")
        text = text.replace("`; column `", "`, `").replace("` of the path; `", "`, `")
        if text:
            lines[title] = text
    return lines
