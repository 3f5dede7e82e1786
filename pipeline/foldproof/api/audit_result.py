"""What `foldproof.audit` returns: the verdict and its tables, a page for notebooks, and a fix."""

from collections.abc import Sequence
from html import escape
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from foldproof.api.fixed_split import FixedSplit, apply_plan
from foldproof.api.frames import Frames
from foldproof.audit.fix import Strategy, plan_fix, write_fix
from foldproof.audit.outcome import Outcome
from foldproof.audit.output import REPORT_FILE, choose_output_folder, write_audit
from foldproof.audit.price import LeakPrice
from foldproof.data.reading.location import Location
from foldproof.project.privacy import lies_in_private_project
from foldproof.reports.summary import summarise_roles
from foldproof.splits.checks.findings import Finding, Verdict
from foldproof.utils.strings import python_strings


class AuditResult:
    """The outcome of an audit. In a notebook it shows its report."""

    def __init__(self, outcome: Outcome, frames: Frames, location: Location) -> None:
        self.outcome = outcome
        self.frames = frames
        self._data_folders = location.folders

    @property
    def verdict(self) -> Verdict:
        """`leaks`, `undecided`, `clear` or `no-split`."""
        return self.outcome.verdict

    @property
    def leaked(self) -> dict[str, Any]:
        """The `count` of leaked test samples, `of` how many, `by_cause` and `by_class`."""
        return self.outcome.count_leaked()

    @property
    def samples(self) -> pd.DataFrame:
        """The rows of samples.csv. After DataFrames, `row` is each sample's label in its index."""
        samples = self.outcome.samples.copy()
        if rows := [
            pd.Series(
                frame.index.to_flat_index(), self.frames.sample_ids(self.outcome.reading, name)
            )
            for name, frame in self.frames.frames.items()
        ]:
            labels = pd.concat(rows)
            samples["row"] = samples.sample_id.map(labels[~labels.index.duplicated(keep="last")])
        return samples

    @property
    def links(self) -> pd.DataFrame:
        """The rows of links.csv."""
        return self.outcome.manifest.links.copy()

    @property
    def reading(self) -> pd.DataFrame:
        """The `role` of each `source`: of the files, the folder levels and the columns."""
        return pd.DataFrame(self.outcome.roles)

    @property
    def findings(self) -> list[Finding]:
        """The errors, the open questions and the warnings."""
        return list(self.outcome.findings)

    @property
    def price(self) -> LeakPrice | None:
        """With predictions, their `scores` and the `inflation`."""
        return self.outcome.price

    def fix(
        self,
        strategy: Strategy = "drop-train",
        out: str | PathLike[str] | None = None,
        seed: int = 0,
        shares: Sequence[float] | None = None,
    ) -> FixedSplit:
        """Return the split without its leaks. With `out`, write it too, as the command does."""
        with python_strings():
            plan = plan_fix(self.outcome, strategy, seed, shares)
            if out is not None:
                plan = write_fix(self.outcome, plan, Path(out).expanduser()).plan
        return apply_plan(plan, self.outcome, self.frames)

    def save(self, out: str | PathLike[str] | None = None) -> Path:
        """Write the files of `foldproof audit`, and return the path of the report."""
        folder = choose_output_folder(None if out is None else Path(out), self._data_folders)
        write_audit(folder, self.outcome, lies_in_private_project(folder))
        return folder / REPORT_FILE

    def __repr__(self) -> str:
        outcome = self.outcome
        reading = (f"  {title}: {text}" for title, text in summarise_roles(outcome.roles).items())
        price = outcome.price.describe() if outcome.price else []
        lines = ["\n  ".join(outcome.answer()), outcome.conclusion(), *price, "Read as", *reading]
        hint = 'In Python, --not-group X is written not_group="X".' if outcome.questions else ""
        return "\n".join(filter(None, [*lines, *map(str, outcome.questions), hint]))

    def _repr_html_(self) -> str:
        # The frame keeps the page's style out of the notebook. Viewers without frames get the text.
        return (
            f'<pre style="white-space: pre-wrap">{escape(repr(self))}</pre>'
            f'<iframe sandbox srcdoc="{escape(self.outcome.render())}" title="Report" '
            'style="width: 100%; height: 640px; border: 1px solid #dde2e7"></iframe>'
        )
