"""`foldproof compare`: what differs between results, and how far their scores lie apart."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from foldproof.links.groups import connected_sets
from foldproof.metrics.bootstrap import difference_interval
from foldproof.project.benchmark import Benchmark
from foldproof.project.history.differences import (
    besides_the_leak,
    leaks,
    part_of,
    same_protocol,
    training_size,
    what_differs,
)
from foldproof.project.history.stored import Result, load_result
from foldproof.project.history.trace import Chain
from foldproof.project.params import require_plain_name
from foldproof.project.paths import BASELINE, Project
from foldproof.utils.errors import InputError
from foldproof.utils.text import format_count


@dataclass(frozen=True)
class Change:
    """The second score less the first, on the test samples that both have."""

    value: float
    limits: tuple[float, float] | None
    scores: tuple[float, float]
    samples: int
    groups: int

    def __str__(self) -> str:
        if self.limits is None:
            return f"{self.value:+.4f} (too few groups for an interval)"
        return f"{self.value:+.4f} (95% interval {self.limits[0]:+.4f} to {self.limits[1]:+.4f})"


@dataclass(frozen=True)
class Comparison:
    first: Result
    second: Result
    differences: list[str]
    change: Change | None
    verdict: list[str]


def compare(
    project: Project, benchmark: str, revisions: Sequence[str], names: Sequence[str]
) -> list[Comparison]:
    """Each result against the first."""
    for name in (benchmark, *names):
        require_plain_name(name.removesuffix(".val"))
    if len(revisions) > 2 or (len(revisions) == 2 and len(names) > 1):
        raise InputError(
            "Expected two revisions of one result, or several results of one revision."
        )
    wanted: list[tuple[str, str | None, str]]
    if len(names) > 1 or (names and not revisions and names[0] != BASELINE):
        listed = names if len(names) > 1 else [BASELINE, *names]
        wanted = [(name, revisions[0] if revisions else None, name) for name in listed]
    else:
        pair = [*(revisions or ["HEAD"]), None][:2]
        wanted = [(names[0] if names else BASELINE, at, at or "workspace") for at in pair]
    first, *others = (load_result(project, benchmark, *each) for each in wanted)
    return [_compared(first, other) for other in others]


def stale_notes(project: Project, benchmark: str, comparisons: Sequence[Comparison]) -> list[str]:
    results = [comparisons[0].first, *(each.second for each in comparisons)]
    notes = []
    for result in (each for each in results if each.current):
        try:
            reason = Chain(Benchmark(project, benchmark), str(result.current)).staleness()
        except InputError as error:
            reason = str(error)
        notes += [f"the metrics of {result.label} are stale. {reason}"] * bool(reason)
    return notes


def paired_change(first: Result, second: Result) -> Change | None:
    if len({(each.provenance["task"], part_of(each)) for each in (first, second)}) > 1:
        return None
    tested = set(first.rows.sample_id) & set(second.rows.sample_id)
    shared = {id_ for id_ in tested if first.split.samples[id_][0] == second.split.samples[id_][0]}
    if not shared:
        return None
    a, b = (each.rows[each.rows.sample_id.isin(shared)] for each in (first, second))
    both = (
        pd.concat([a, b], keys=["a", "b"]).reset_index(level=0, names="side").reset_index(drop=True)
    )
    # What either side holds together is resampled together.
    ids, leader = (
        pd.Index(sorted(shared)),
        both.groupby(["side", "group"]).sample_id.transform("first"),
    )
    coarse = pd.Series(connected_sets(ids, pd.DataFrame({"a": leader, "b": both.sample_id})), ids)
    before, after = first.task.statistic(a), second.task.statistic(b)
    limits = difference_interval(
        both.sample_id.map(coarse),
        first.task.strata(both),
        lambda n: after(n[len(a) :]) - before(n[: len(a)]),
    )
    scores = first.task.score(a), second.task.score(b)
    return Change(scores[1] - scores[0], limits, scores, len(shared), coarse.nunique())


def _compared(first: Result, second: Result) -> Comparison:
    change, metric = paired_change(first, second), first.task.metric
    if same_protocol(first, second) and change:
        verdict = [
            f"Both are on one protocol. The paired difference in {metric} is {change}, from "
            f"resampling {format_count(change.groups, 'group')}."
        ]
    else:
        verdict = ["The protocols differ, so these numbers do not rank methods."]
        verdict += (
            _across(first, second, change) if change else ["They have no scored sample in common."]
        )
    return Comparison(first, second, what_differs(first, second), change, verdict)


def _across(first: Result, second: Result, change: Change) -> list[str]:
    sentences = [
        f"On the {format_count(change.samples, 'test sample')} that both have, {first.task.metric} goes "
        f"from {change.scores[0]:.4f} to {change.scores[1]:.4f}: {change}, from resampling "
        f"{format_count(change.groups, 'group')}. They trained on {training_size(first):,} and "
        f"{training_size(second):,} samples a fold."
    ]
    if leaks(first) < leaks(second) or leaks(second) < leaks(first):
        closed = ", ".join(sorted(leaks(first) ^ leaks(second)))
        if reasons := besides_the_leak(first, second):
            return [*sentences, f"One of them leaks ({closed}), but also {' and '.join(reasons)}."]
        price = change.value if leaks(first) < leaks(second) else -change.value
        sentences.append(
            "Model, scoring and data are the same, so the price of the leak "
            f"({closed}) is {price + 0:.4f}."
        )
    return sentences
