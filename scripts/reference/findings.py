"""findings.md: every code that the leak check reports."""

from collections.abc import Iterator

from foldproof.splits.checks.findings import CODES
from reference.markdown import code, table

INTRODUCTION = """\
# Findings

A finding is a problem that `foldproof audit` or the `check` stage reports. It has a stable code, a
count, a list of every affected sample, and advice. [findings.json](files.md#findingsjson) holds
them all. For a code that is not on this page, see [Errors](errors.md#error-codes)."""

SECTIONS = {
    "leak": (
        "Leaks",
        "A leak fails the check with exit status 1. To reproduce a published protocol that leaks, "
        "name its code in "
        "[`split.allow`](../guides/choose-a-split.md#reproduce-a-split-that-leaks).",
    ),
    "fault": (
        "Faults",
        "A fault is a broken split. It always fails the check, with exit status 1.",
    ),
    "question": (
        "Questions",
        "A question is something that was not understood, and that could hide a leak. It leaves "
        "the verdict `undecided`, with exit status 2. Its own advice gives the option for each "
        "answer.",
    ),
    "warning": ("Warnings", "A warning is reported and stops nothing."),
}


def blocks() -> Iterator[str]:
    yield INTRODUCTION
    rows: dict[str, list[list[str]]] = {weight: [] for weight in SECTIONS}
    for name, kind in CODES.items():
        rows[kind.weight].append([code(name), kind.meaning, kind.advice])
    for weight, (title, explanation) in SECTIONS.items():
        yield f"## {title}"
        yield explanation
        yield table(["Code", "Description", "What to do"], rows[weight])
