"""What `foldproof.audit` returns: the verdict and its tables, a page for notebooks, and a fix."""

from html import escape
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from foldproof.api.frames import Frames
from foldproof.audit.fix import Strategy, plan_fix, write_fix
from foldproof.audit.outcome import Outcome
from foldproof.audit.output import REPORT_FILE, choose_output_folder, write_audit
from foldproof.audit.price import LeakPrice
from foldproof.data.reading.location import Location
from foldproof.project.privacy import lies_in_private_project
from foldproof.reports.summary import summarise_roles
from foldproof.splits.checks.findings import Finding, Verdict
from foldproof.utils.parts import PARTS


class FixedSplit(NamedTuple):
    """A corrected split. The parts are your own rows if you gave DataFrames, else of `samples`."""

    train: pd.DataFrame
    val: pd.DataFrame
    test: pd.DataFrame
    # A row for each sample that was dropped or moved, with the reason.
    changes: pd.DataFrame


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
            pd.Series(frame.index.to_flat_index(), self._ids(name))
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
    ) -> FixedSplit:
        """Return the split without its leaks. With `out`, write it too, as the command does."""
        plan = plan_fix(self.outcome, strategy, seed)
        if out is not None:
            plan = write_fix(self.outcome, plan, Path(out)).plan
        rows, ids = self._own_rows()
        parts = ids.map(plan.parts).to_numpy()
        train, val, test = (rows[parts == part] for part in PARTS)
        return FixedSplit(train, val, test, plan.changes)

    def save(self, out: str | PathLike[str] | None = None) -> Path:
        """Write the files of `foldproof audit`, and return the path of the report."""
        folder = choose_output_folder(None if out is None else Path(out), self._data_folders)
        write_audit(folder, self.outcome, lies_in_private_project(folder))
        return folder / REPORT_FILE

    def _ids(self, name: str) -> pd.Series:
        return self.frames.sample_ids(self.outcome.reading, name)

    def _own_rows(self) -> tuple[pd.DataFrame, pd.Series]:
        """Return one row for each sample, the user's own if there is one, and each row's id."""
        frames = self.frames.frames
        names = ["data"] if "data" in frames else list(frames)
        if not names or (
            "data" not in frames and set(self.outcome.reading.split.parts) - set(names)
        ):
            return self.outcome.samples, self.outcome.samples.sample_id
        rows = pd.concat([frames[name] for name in names])
        ids = pd.concat([self._ids(name) for name in names], keys=names)
        # A sample may have several rows in one frame. Of two frames, the later one's are kept.
        frame_names = pd.Series(ids.index.get_level_values(0), ids.index)
        is_kept = (frame_names == frame_names.groupby(ids).transform("last")).to_numpy()
        return rows[is_kept], ids[is_kept]

    def __repr__(self) -> str:
        outcome = self.outcome
        reading = (f"  {title}: {text}" for title, text in summarise_roles(outcome.roles).items())
        price = outcome.price.describe() if outcome.price else []
        lines = ["\n  ".join(outcome.answer()), outcome.conclusion(), *price, "Read as", *reading]
        return "\n".join(filter(None, [*lines, *map(str, outcome.questions)]))

    def _repr_html_(self) -> str:
        # The frame keeps the page's style out of the notebook. Viewers without frames get the text.
        return (
            f'<pre style="white-space: pre-wrap">{escape(repr(self))}</pre>'
            f'<iframe sandbox srcdoc="{escape(self.outcome.render())}" title="Report" '
            'style="width: 100%; height: 640px; border: 1px solid #dde2e7"></iframe>'
        )
