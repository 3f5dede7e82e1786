"""`foldproof compare`: what differs between results, and how far their scores lie apart."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from foldproof.links.groups import connected_sets
from foldproof.metrics.bootstrap import difference_interval
from foldproof.project.benchmark import Benchmark
from foldproof.project.history.differences import confounders, describe_differences, same_protocol
from foldproof.project.history.stored import StoredResult, load_result
from foldproof.project.history.trace import ProvenanceChain
from foldproof.project.params import require_plain_name
from foldproof.project.paths import BASELINE, Project
from foldproof.splits.model import SAMPLE_FIELDS
from foldproof.utils.errors import InputError
from foldproof.utils.text import format_count

_HASH_FIELD = SAMPLE_FIELDS.index("hash")


@dataclass(frozen=True)
class PairedDifference:
    """The scores of two results on the test samples that both have."""

    first_score: float
    second_score: float
    # The 95% interval of `value`, or None if there are too few groups.
    interval: tuple[float, float] | None
    n_samples: int
    n_groups: int

    @property
    def value(self) -> float:
        return self.second_score - self.first_score

    def __str__(self) -> str:
        if self.interval is None:
            return f"{self.value:+.4f} (too few groups for an interval)"
        low, high = self.interval
        return f"{self.value:+.4f} (95% interval {low:+.4f} to {high:+.4f})"


@dataclass(frozen=True)
class Comparison:
    """Two results, what differs between them, and what may be concluded."""

    first: StoredResult
    second: StoredResult
    differences: list[str]
    # None if they have no scored sample in common, or are of different tasks or parts.
    change: PairedDifference | None
    verdict: str


class _ResultRequest(NamedTuple):
    """Which result to load. The revision None is the workspace."""

    name: str
    revision: str | None
    title: str


def compare(
    project: Project, benchmark: str, revisions: Sequence[str], names: Sequence[str]
) -> list[Comparison]:
    """Load the results that `revisions` and `names` select, and compare each with the first."""
    for name in (benchmark, *names):
        # A result on the validation part is stored as "<name>.val".
        require_plain_name(name.removesuffix(".val"))
    requests = _select_results(revisions, names)
    first, *others = (load_result(project, benchmark, *request) for request in requests)
    return [_compare_pair(first, other) for other in others]


def compared_results(comparisons: Sequence[Comparison]) -> list[StoredResult]:
    """Return each result once, starting with the one that all the others are compared with."""
    return [comparisons[0].first, *(comparison.second for comparison in comparisons)]


def stale_notes(project: Project, benchmark: str, comparisons: Sequence[Comparison]) -> list[str]:
    """Return a warning for each result of the workspace whose inputs have since changed."""
    notes = []
    for result in compared_results(comparisons):
        if not result.workspace_name:
            continue
        try:
            chain = ProvenanceChain(Benchmark(project, benchmark), result.workspace_name)
            reason = chain.reason_if_stale()
        except InputError as error:
            reason = str(error)
        if reason:
            notes.append(f"the metrics of {result.title} are stale. {reason}")
    return notes


def paired_difference(first: StoredResult, second: StoredResult) -> PairedDifference | None:
    """Score both results on the samples that they share, and bootstrap the difference.

    A sample is shared if it has the same id and the same bytes. Return None if there is none,
    or if the results are of different tasks or parts.
    """
    if first.provenance["task"] != second.provenance["task"] or first.part != second.part:
        return None
    shared_ids = {
        id_
        for id_ in set(first.rows.sample_id) & set(second.rows.sample_id)
        if first.split.samples[id_][_HASH_FIELD] == second.split.samples[id_][_HASH_FIELD]
    }
    if not shared_ids:
        return None
    first_rows = first.rows[first.rows.sample_id.isin(shared_ids)]
    second_rows = second.rows[second.rows.sample_id.isin(shared_ids)]
    all_rows = pd.concat(
        [first_rows.assign(side="first"), second_rows.assign(side="second")], ignore_index=True
    )
    groups = _merge_groups(all_rows)

    # A statistic scores its rows under bootstrap weights, which come in the order of `all_rows`.
    first_statistic = first.task.statistic(first_rows)
    second_statistic = second.task.statistic(second_rows)
    n_first = len(first_rows)
    interval = difference_interval(
        all_rows.sample_id.map(groups),
        first.task.strata(all_rows),
        lambda weights: second_statistic(weights[n_first:]) - first_statistic(weights[:n_first]),
    )
    return PairedDifference(
        first_score=first.task.score(first_rows),
        second_score=second.task.score(second_rows),
        interval=interval,
        n_samples=len(shared_ids),
        n_groups=groups.nunique(),
    )


def _merge_groups(rows: pd.DataFrame) -> pd.Series:
    """Return a group for each sample id, joining samples that either `side` has in one group."""
    ids = pd.Index(sorted(set(rows.sample_id)))
    first_of_group = rows.groupby(["side", "group"]).sample_id.transform("first")
    links = pd.DataFrame({"a": first_of_group, "b": rows.sample_id})
    return pd.Series(connected_sets(ids, links), ids)


def _select_results(revisions: Sequence[str], names: Sequence[str]) -> list[_ResultRequest]:
    """Interpret the arguments: several results of one revision, or two revisions of one result."""
    if len(revisions) > 2 or (len(revisions) == 2 and len(names) > 1):
        raise InputError(
            "Expected two revisions of one result, or several results of one revision."
        )
    if len(names) == 1 and not revisions and names[0] != BASELINE:
        names = [BASELINE, *names]
    if len(names) > 1:
        revision = revisions[0] if revisions else None
        return [_ResultRequest(name, revision, title=name) for name in names]
    name = names[0] if names else BASELINE
    old = revisions[0] if revisions else "HEAD"
    new = revisions[1] if len(revisions) == 2 else None
    return [_ResultRequest(name, revision, revision or "workspace") for revision in (old, new)]


def _compare_pair(first: StoredResult, second: StoredResult) -> Comparison:
    change = paired_difference(first, second)
    verdict = " ".join(_verdict_sentences(first, second, change))
    return Comparison(first, second, describe_differences(first, second), change, verdict)


def _verdict_sentences(
    first: StoredResult, second: StoredResult, change: PairedDifference | None
) -> Iterator[str]:
    metric = first.task.metric
    if change and same_protocol(first, second):
        yield (
            f"Both are on one protocol. The paired difference in {metric} is {change}, from "
            f"resampling {format_count(change.n_groups, 'group')}."
        )
        return
    yield "The protocols differ, so these numbers do not rank methods."
    if change is None:
        yield "They have no scored sample in common."
        return
    yield (
        f"On the {format_count(change.n_samples, 'test sample')} that both have, {metric} goes "
        f"from {change.first_score:.4f} to {change.second_score:.4f}: {change}, from resampling "
        f"{format_count(change.n_groups, 'group')}. They trained on {first.training_size:,} and "
        f"{second.training_size:,} samples a fold."
    )
    one_has_extra_leaks = first.leaks < second.leaks or second.leaks < first.leaks
    if one_has_extra_leaks:
        yield _describe_leak(first, second, change)


def _describe_leak(first: StoredResult, second: StoredResult, change: PairedDifference) -> str:
    """Say how much the leaks that only one result has added to its score, if that can be known."""
    codes = ", ".join(sorted(first.leaks ^ second.leaks))
    if reasons := confounders(first, second):
        return f"One of them leaks ({codes}), but also {' and '.join(reasons)}."
    inflation = change.value if first.leaks < second.leaks else -change.value
    # Adding zero turns -0.0 into 0.0, which prints without a sign.
    return (
        "Model, scoring and data are the same, so the price of the leak "
        f"({codes}) is {inflation + 0:.4f}."
    )
