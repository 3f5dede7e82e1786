"""Check that weights may be tested on a fold, above all those kept from another split.

Kept weights are a copy of earlier ones, which `baseline.weights` names in place of training.
"""

from pathlib import Path

from foldproof.baselines.weights_metadata import WeightsMetadata, hash_samples
from foldproof.project.benchmark import Benchmark
from foldproof.splits.protocols.lineage import trace_samples
from foldproof.splits.storage import frozen_versions, read_split
from foldproof.tasks.subset import FoldSubset
from foldproof.utils.errors import CheckError
from foldproof.utils.text import format_count, format_list


def require_unseen_test_part(
    benchmark: Benchmark, test: FoldSubset, metadata: WeightsMetadata, path: Path
) -> None:
    """Raise a `CheckError` unless the weights at `path` can be tested fairly on `test`.

    They must come from this fold's training data, or else be kept weights that saw none of the
    test part's samples, groups or few-shot classes.
    """
    if metadata.train_fingerprint == test.train_fingerprint:
        return
    if benchmark.baseline is None or benchmark.baseline.settings.weights is None:
        raise CheckError(
            f"{path}: expected weights from the training data {test.train_fingerprint}, found "
            f"{metadata.train_fingerprint}. Run `dvc repro` to train again, or keep a copy of the "
            "folder and name it in `baseline.weights`."
        )
    test_classes = test.episode_plan.classes["test"] if test.fold.episodes else []
    if learnt := [name for name in test_classes if name in metadata.classes]:
        raise CheckError(
            f"{path}: expected test classes that are new to these weights [weights-saw-test], "
            f"found {format_list(learnt)} among their base classes. Remove `baseline.weights`."
        )
    if problems := _describe_seen_samples(benchmark, test, metadata):
        raise CheckError(
            f"{benchmark.baseline.settings.weights}: expected a test part that is new to these "
            f"weights [weights-saw-test], found in fold {test.fold_name} "
            f"{', and '.join(problems)}. Remove `baseline.weights` to train again, or test them on "
            "other data."
        )


def _describe_seen_samples(
    benchmark: Benchmark, test: FoldSubset, metadata: WeightsMetadata
) -> list[str]:
    """Describe the test samples that the weights saw, and those whose group they saw."""
    samples = benchmark.manifest.by_id
    seen_hashes = set(metadata.seen)
    hashes = hash_samples(samples, benchmark.settings.dataset)
    was_seen = hashes.id.isin(seen_hashes) | hashes.file.isin(seen_hashes)
    was_seen |= samples.index.isin(_trace_seen_samples(benchmark, metadata))
    seen_groups = samples.group[was_seen | hashes.group.isin(seen_hashes)]
    only_group_was_seen = samples.group.isin(seen_groups) & ~was_seen
    is_tested = samples.index.isin(test.ids)

    problems = []
    for description, is_affected in (
        ("that they were trained or selected on", was_seen),
        ("from a group that they were trained or selected on", only_group_was_seen),
    ):
        ids = samples.index[is_tested & is_affected]
        if len(ids):
            count = format_count(len(ids), "sample")
            problems.append(f"{count} {description} ({format_list(ids, 3)})")
    return problems


def _trace_seen_samples(benchmark: Benchmark, metadata: WeightsMetadata) -> list[str]:
    """Return the current ids of the samples that the weights saw, even under other names.

    This finds them only if a frozen version of the split has the fold that trained the weights.
    """
    project = benchmark.project
    ids = []
    for version in frozen_versions(project.splits(benchmark.name)):
        split = read_split(project.split(benchmark.name, version))
        for fold in split.folds:
            if split.train_fingerprint(fold) == metadata.train_fingerprint:
                lineage = trace_samples(split, benchmark.manifest, project.store)
                ids += lineage.current_ids(split.seen_by(fold))
    return ids
