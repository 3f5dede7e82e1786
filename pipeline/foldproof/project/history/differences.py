"""What separates two results besides their scores."""

from typing import Any

from foldproof.project.history.stored import Result
from foldproof.splits.differences import changes, parameter_differences, sample_differences
from foldproof.splits.model import SAMPLE_FIELDS, Split
from foldproof.utils.text import format_count, format_list

# Training parts that differ by more than this would explain a change by themselves.
_SIMILAR_SIZE = 0.1


def same_protocol(first: Result, second: Result) -> bool:
    return len({(r.metrics["scoring"]["fingerprint"], part_of(r)) for r in (first, second)}) == 1


def part_of(result: Result) -> str:
    return result.metrics.get("result", {}).get("part", "test")


def training_size(result: Result) -> int:
    return result.metrics["split"]["samples_per_fold"]["train"]


def leaks(result: Result) -> set[str]:
    return set(result.metrics["split"]["allowed_leaks"].split(";")) - {""}


def what_differs(first: Result, second: Result) -> list[str]:
    def facts(result: Result) -> dict[str, Any]:
        return {
            "the task": result.provenance["task"],
            "the part scored": part_of(result),
            "the split version": result.split.version,
            "the number of training samples in a fold": f"{training_size(result):,}",
            "the list of allowed leaks": ", ".join(sorted(leaks(result))) or "empty",
            **{f"scoring.{key}": value for key, value in _scoring(result).items()},
        }

    moved = _moved(first.split, second.split)
    return [
        *changes(facts(first), facts(second)),
        *parameter_differences(first.split.parameters, second.split.parameters),
        *sample_differences(first.split.samples, second.split.samples),
        *[f"{format_count(len(moved), 'sample')} moved between parts: {format_list(moved, 3)}"]
        * bool(moved),
        *(changes(_model(first), _model(second)) if _model(first) and _model(second) else ()),
    ]


def besides_the_leak(first: Result, second: Result) -> list[str]:
    """Why the change cannot be put down to a leak alone."""
    sizes = training_size(first), training_size(second)
    # Declaring the groups is how a leak is closed, so it is no change of data.
    skipped = SAMPLE_FIELDS.index("declared group")
    data = [
        {id_: row[:skipped] + row[skipped + 1 :] for id_, row in each.split.samples.items()}
        for each in (first, second)
    ]
    known = _model(first) and _model(second)
    reasons = {
        "the model is not known to be the same": not known,
        "the model differs": known and _model(first) != _model(second),
        "the scoring differs": (_scoring(first), part_of(first))
        != (_scoring(second), part_of(second)),
        "the splits ask different questions": _question(first) != _question(second),
        "the data differs": data[0] != data[1],
        "the training parts differ in size": min(sizes) < (1 - _SIMILAR_SIZE) * max(sizes),
    }
    return [reason for reason, applies in reasons.items() if applies]


def _question(result: Result) -> dict[str, Any]:
    """The split's parameters, less those that only say which samples go where."""
    parameters, free = result.split.parameters, {"seed", "group_by", "copies", "primary_domain"}
    if parameters["protocol"] in ("k-fold", "holdout", "lists"):
        free |= {"protocol", "folds", "test", "validation", "lists"}
    return {key: value for key, value in parameters.items() if key not in free and value != []}


def _scoring(result: Result) -> dict[str, Any]:
    return {key: value for key, value in result.metrics["scoring"].items() if key != "fingerprint"}


def _model(result: Result) -> dict[str, Any]:
    """Empty for a user's own model, of which nothing is known."""
    if "baseline" not in result.provenance:
        return {}
    return {
        **{f"baseline.{key}": value for key, value in result.provenance["baseline"].items()},
        "the backbone's hash": (result.provenance["backbone"] or {}).get("sha"),
        "foldproof's version": result.provenance["foldproof"],
    }


def _moved(first: Split, second: Split) -> list[str]:
    before, now = (
        {
            (id_, name, part)
            for name, f in split.folds.items()
            for part, ids in f.parts.items()
            for id_ in ids
        }
        for split in (first, second)
    )
    return sorted(
        {id_ for id_, _, _ in before ^ now} & first.samples.keys() & second.samples.keys()
    )
