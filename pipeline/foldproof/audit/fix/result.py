"""A fixed dataset that has been written, and the sentences that say what changed."""

import shlex
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from foldproof.audit.fix.destination import CHANGES_FILE
from foldproof.audit.fix.plan import FixPlan
from foldproof.audit.outcome import Outcome
from foldproof.data.reading.options import ReadOptions, short_path
from foldproof.utils.parts import PARTS
from foldproof.utils.text import format_count, format_list

# A part that loses more than this share of its samples is worth a warning.
_LARGE_LOSS = 0.2


@dataclass(frozen=True)
class FixResult:
    """A fixed dataset whose own audit was clear."""

    # The final plan, which may change more than the first.
    plan: FixPlan
    out: Path
    # What to give `audit` to read the fixed dataset as the original was read.
    path: Path
    options: ReadOptions
    original: Outcome = field(repr=False)
    # The last line of the output's audit.
    conclusion: str
    n_renamed: int = 0
    has_links: bool = False
    n_rounds: int = 1

    @property
    def arguments(self) -> str:
        """The path and the options as a command line has them."""
        return shlex.join([short_path(self.path), *self.options.as_arguments()])

    def describe(self) -> list[str]:
        """Return lines on what changed and why, what that cost, and where the files are."""
        lines = [*self._describe_changes(), *self._describe_sizes(), *self._describe_classes()]
        if self.n_renamed:
            lines.append(
                f"{format_count(self.n_renamed, 'file')} got a b after the name, which was taken "
                "in the new folder."
            )
        if self.n_rounds > 1:
            lines.append("The audit of the output found further links, which are corrected too.")
        links = " Its samples are links to the original files." if self.has_links else ""
        return [
            *lines,
            f"Wrote {self.out}.{links}",
            f"Each change, with its reason: {self.out / CHANGES_FILE}",
            f"Audit of the output: {self.conclusion}",
        ]

    def _describe_changes(self) -> Iterator[str]:
        changes = self.plan.changes
        if self.original.fold is None:
            yield f"Drew a split of whole groups, with the seed {self.plan.seed}."
            return
        if changes.empty:
            yield "Nothing had to change."
        for (old, new), rows in changes.groupby(["from", "to"]):
            count = format_count(len(rows), "sample")
            causes = rows.reason.str.partition(": ")[0].value_counts()
            reasons = format_list((f"{cause} {number:,}" for cause, number in causes.items()), 8)
            if old == new:
                yield f"Removed the repeats of {count} in {old}."
            elif new:
                yield f"Moved {count} from {old} to {new}: {reasons}"
            else:
                yield f"Dropped {count} from {old}: {reasons}"

    def _describe_sizes(self) -> Iterator[str]:
        before = {part: len(set(ids)) for part, ids in self.original.reading.split.parts.items()}
        after = Counter(self.plan.parts.values())
        parts = [part for part in PARTS if after[part]]
        sizes = (
            f"{part} {after[part]:,}" + (f" (was {before[part]:,})" if before else "")
            for part in parts
        )
        yield f"Parts: {', '.join(sizes)}"
        advice = "--strategy redraw keeps every sample."
        if self.plan.strategy == "redraw":
            advice = "The groups are too large to keep the sizes."
        for part in parts if before else ():
            if (loss := 1 - after[part] / before[part]) > _LARGE_LOSS:
                yield f"warning: the {part} part lost {loss:.0%} of its samples. {advice}"
        changes = self.plan.changes
        if ((changes["from"] == "train") & ~changes.to.isin(["", "train"])).any():
            yield "Train again before you score: some of the held-out samples were in training."

    def _describe_classes(self) -> Iterator[str]:
        rows = self.original.manifest.class_shares
        given = self.original.reading.split.parts
        new_parts = rows.sample_id.map(self.plan.parts)
        for part in PARTS:
            if part in self.plan.parts.values():
                expected = rows[rows.sample_id.isin(given[part])] if given else rows
                lost = sorted(set(expected.class_name) - set(rows.class_name[new_parts == part]))
                if lost:
                    yield f"warning: the {part} part is left with no sample of {format_list(lost)}."
