"""Finding what differs between two results, apart from their scores."""

from typing import Any

from foldproof.project.history.stored import StoredResult, scoring_choices
from foldproof.splits.differences import changes, parameter_differences, sample_differences
from foldproof.splits.model import SAMPLE_FIELDS, Split
from foldproof.utils.text import format_count, format_list

# Training parts whose sizes differ by more than this fraction could explain a change in score.
_SIZE_TOLERANCE = 0.1
# These parameters of a split say which samples go where, and not what kind of test it is.
_ASSIGNMENT_PARAMETERS = {"seed", "group_by", "copies", "primary_domain"}
# These protocols all test on unseen samples of the same kind, whatever their own parameters.
_SAMPLE_PROTOCOLS = ("k-fold", "holdout", "lists")
_SAMPLE_PROTOCOL_PARAMETERS = {"protocol", "folds", "test", "validation", "lists"}


def same_protocol(first: StoredResult, second: StoredResult) -> bool:
    """Return whether both were scored in the same way, on the same part of the same split."""
    # This fingerprint covers the split as well as the scoring choices.
    same_scoring = (
        first.metrics["scoring"]["fingerprint"] == second.metrics["scoring"]["fingerprint"]
    )
    return same_scoring and first.part == second.part


def describe_differences(first: StoredResult, second: StoredResult) -> list[str]:
    """Return a phrase for each difference in the task, the split, the samples or the model."""
    differences = [
        *changes(_protocol_facts(first), _protocol_facts(second)),
        *parameter_differences(first.split.parameters, second.split.parameters),
        *sample_differences(first.split.samples, second.split.samples),
    ]
    if moved := _moved_samples(first.split, second.split):
        differences.append(
            f"{format_count(len(moved), 'sample')} moved between parts: {format_list(moved, 3)}"
        )
    first_model, second_model = _model_facts(first), _model_facts(second)
    if first_model and second_model:
        differences += changes(first_model, second_model)
    return differences


def confounders(first: StoredResult, second: StoredResult) -> list[str]:
    """Return the reasons why a change in score cannot be put down to a leak alone."""
    reasons = []
    first_model, second_model = _model_facts(first), _model_facts(second)
    if not first_model or not second_model:
        reasons.append("the model is not known to be the same")
    elif first_model != second_model:
        reasons.append("the model differs")
    same_choices = scoring_choices(first.metrics) == scoring_choices(second.metrics)
    if not same_choices or first.part != second.part:
        reasons.append("the scoring differs")
    if _test_design(first.split) != _test_design(second.split):
        reasons.append("the splits ask different questions")
    # Declaring the groups is how a leak is closed, so it is no change of data.
    if _samples_without_groups(first.split) != _samples_without_groups(second.split):
        reasons.append("the data differs")
    smaller, larger = sorted([first.training_size, second.training_size])
    if smaller < (1 - _SIZE_TOLERANCE) * larger:
        reasons.append("the training parts differ in size")
    return reasons


def _protocol_facts(result: StoredResult) -> dict[str, Any]:
    """Return how the result was scored, under keys that read well in a sentence."""
    return {
        "the task": result.provenance["task"],
        "the part scored": result.part,
        "the split version": result.split.version,
        "the number of training samples in a fold": f"{result.training_size:,}",
        "the list of allowed leaks": ", ".join(sorted(result.leaks)) or "empty",
        **{f"scoring.{key}": value for key, value in scoring_choices(result.metrics).items()},
    }


def _model_facts(result: StoredResult) -> dict[str, Any]:
    """Return what identifies a baseline. Nothing is known of a user's own model."""
    if "baseline" not in result.provenance:
        return {}
    return {
        **{f"baseline.{key}": value for key, value in result.provenance["baseline"].items()},
        "the backbone's hash": (result.provenance["backbone"] or {}).get("sha"),
        "foldproof's version": result.provenance["foldproof"],
    }


def _test_design(split: Split) -> dict[str, Any]:
    """Return the parameters that decide what the split tests, such as its held-out domains."""
    ignored = _ASSIGNMENT_PARAMETERS
    if split.parameters["protocol"] in _SAMPLE_PROTOCOLS:
        ignored = _ASSIGNMENT_PARAMETERS | _SAMPLE_PROTOCOL_PARAMETERS
    return {
        key: value for key, value in split.parameters.items() if key not in ignored and value != []
    }


def _samples_without_groups(split: Split) -> dict[str, list[str]]:
    """Return the split's record of each sample, without its declared group."""
    group = SAMPLE_FIELDS.index("declared group")
    return {id_: [*record[:group], *record[group + 1 :]] for id_, record in split.samples.items()}


def _moved_samples(first: Split, second: Split) -> list[str]:
    """Return the ids that both splits have, and put in different folds or parts."""
    changed_ids = {sample_id for sample_id, _, _ in _assignments(first) ^ _assignments(second)}
    return sorted(changed_ids & first.samples.keys() & second.samples.keys())


def _assignments(split: Split) -> set[tuple[str, str, str]]:
    """Return every (sample id, fold, part) of the split."""
    assignments: set[tuple[str, str, str]] = set()
    for name, fold in split.folds.items():
        for part, ids in fold.parts.items():
            assignments.update((sample_id, name, part) for sample_id in ids)
    return assignments
