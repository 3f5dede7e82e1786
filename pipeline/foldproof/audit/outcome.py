"""What an audit found, and the tables and sentences that say it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from foldproof.audit.checks import FOLD_NAME
from foldproof.audit.price import LeakPrice
from foldproof.data.manifest.tables import Manifest
from foldproof.data.reading.reader import Reading
from foldproof.data.reading.roles import Role, list_roles
from foldproof.reports.page import Answer, ReportContent, render_page
from foldproof.reports.summary import verdict
from foldproof.splits.checks.findings import Finding, Verdict, decide
from foldproof.splits.model import Fold
from foldproof.utils.parts import PARTS
from foldproof.utils.text import format_list

_PART_NOUNS = {"test": "test", "val": "validation"}


@dataclass(frozen=True)
class Outcome:
    """Everything that one audit learnt."""

    # What the data is called.
    name: str
    reading: Reading
    manifest: Manifest
    # None if the data has no split.
    fold: Fold | None
    findings: list[Finding]
    # What the verdict does not cover.
    gaps: list[str]
    # From `find_leaked`.
    leaked: pd.DataFrame
    # Holds the converted samples, and is removed with this object.
    scratch: TemporaryDirectory[str]
    price: LeakPrice | None = None

    @property
    def verdict(self) -> Verdict:
        return decide(self.findings, self.fold is not None)

    @property
    def questions(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity == "question"]

    @property
    def converted(self) -> Path:
        return Path(self.scratch.name, "converted")

    @cached_property
    def roles(self) -> list[Role]:
        return list_roles(self.reading)

    @cached_property
    def scored_ids(self) -> list[str]:
        """The samples of the test part, or without one those of the validation part."""
        return sorted(set(self.fold.parts[self.reading.split.scored_part])) if self.fold else []

    @cached_property
    def scored_leaks(self) -> pd.DataFrame:
        return self.leaked[self.leaked.part == self.reading.split.scored_part]

    @cached_property
    def samples(self) -> pd.DataFrame:
        """The rows of samples.csv, whose `split` names every part that a sample is in."""
        by_id = self.manifest.by_id
        parts = self.reading.split.parts_by_id()
        leaked = self.leaked[~self.leaked.index.duplicated()]
        reasons = leaked.cause.where(leaked.mate == leaked.index, leaked.cause + ": " + leaked.mate)
        table = self.manifest.samples_table()
        ids = table.sample_id
        return table.assign(
            split=[";".join(part for part in PARTS if part in parts.get(id_, ())) for id_ in ids],
            class_name=ids.map(by_id.class_name),
            leak=reasons.reindex(ids, fill_value="").to_numpy(),
        )

    def count_leaked(self) -> dict[str, Any]:
        """Return `leaked` of findings.json: the leaked samples, by cause and by class."""
        leaks = self.scored_leaks
        classes = self.manifest.by_id.class_name
        totals = classes[self.scored_ids].value_counts()
        counts = classes[leaks.index].sort_values().value_counts().drop("", errors="ignore")
        return {
            "count": len(leaks),
            "of": len(self.scored_ids),
            "part": self.reading.split.scored_part,
            "by_cause": {cause: int(count) for cause, count in leaks.cause.value_counts().items()},
            "by_class": {
                name: {"count": int(count), "of": int(totals[name])}
                for name, count in counts.items()
            },
        }

    def answer(self) -> list[str]:
        """Return "N of M test samples are leaked", and lines on their causes and classes."""
        if not self.fold or not self.scored_ids:
            return []
        leaked = self.count_leaked()
        count, total = leaked["count"], leaked["of"]
        noun = _PART_NOUNS[leaked["part"]]
        bound = "At least " if self.questions else ""
        lines = [
            f"{bound}{count:,} of {total:,} {noun} samples are leaked"
            + (f" ({count / total:.1%})." if 1000 * count >= total else ".")
        ]
        if self.questions and not count:
            lines = [f"It is undecided whether any of the {total:,} {noun} samples are leaked."]
        causes = [f"{cause} {number:,}" for cause, number in leaked["by_cause"].items()]
        classes = [
            f"{name} {n['count']:,} of {n['of']:,}" for name, n in leaked["by_class"].items()
        ]
        lines += [
            f"by {title}: {format_list(items, 8)}"
            for title, items in (("cause", causes), ("class", classes))
            if items
        ]
        n_val = int((self.leaked.part == "val").sum())
        if n_val and leaked["part"] == "test":
            lines.append(f"validation: {n_val:,} of {len(set(self.fold.val)):,} are leaked")
        return lines

    def conclusion(self) -> str:
        return verdict(self.findings, self.fold is not None, self.gaps)

    def render(self, next_steps: Mapping[str, str] = {}, n_pairs: int = 0) -> str:
        """Return the report's HTML. `n_pairs` is how many pairs the review page beside it has."""
        answer = Answer(self.answer(), self.roles, self.price, next_steps, n_pairs)
        folds = {FOLD_NAME: self.fold} if self.fold else {}
        title, root = f"Audit of {self.name}", self.reading.raw.root
        content = ReportContent(
            title,
            root,
            self.converted,
            self.manifest,
            folds,
            self.findings,
            self.gaps,
            answer=answer,
        )
        return render_page(content)
