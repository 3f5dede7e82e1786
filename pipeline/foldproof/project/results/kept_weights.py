"""Whether weights from another split may be tested on this one."""

from pathlib import Path

from foldproof.baselines.weights_metadata import WeightsMetadata, hash_samples
from foldproof.project.benchmark import Benchmark
from foldproof.splits.protocols.lineage import trace_samples
from foldproof.splits.storage import frozen_versions, read_split
from foldproof.tasks.subset import FoldSubset
from foldproof.utils.errors import CheckError
from foldproof.utils.text import format_count, format_list


def require_unseen(
    benchmark: Benchmark, test: FoldSubset, stamp: WeightsMetadata, path: Path
) -> None:
    expected = test.train_fingerprint
    if stamp.train_fingerprint == expected:
        return
    if benchmark.baseline is None or benchmark.baseline.settings.weights is None:
        raise CheckError(
            f"{path}: expected weights from the training data {expected}, found "
            f"{stamp.train_fingerprint}. Run `dvc repro` to train again, or keep a copy of the "
            "folder and name it in `baseline.weights`."
        )
    novel = test.episode_plan.classes["test"] if test.fold.episodes else []
    if learnt := [name for name in novel if name in stamp.classes]:
        raise CheckError(
            f"{path}: expected test classes that are new to these weights [weights-saw-test], "
            f"found {format_list(learnt)} among their base classes. Remove `baseline.weights`."
        )
    samples, seen = benchmark.manifest.by_id, set(stamp.seen)
    marks = hash_samples(samples, benchmark.settings.dataset)
    itself = marks.id.isin(seen) | marks.file.isin(seen)
    itself |= samples.index.isin(_trained_under_other_names(benchmark, stamp))
    related = samples.group.isin(samples.group[itself | marks.group.isin(seen)])
    tested = samples.index.isin(test.ids)
    problems = {
        "that they were trained or selected on": samples.index[tested & itself],
        "from a group that they were trained or selected on": samples.index[
            tested & related & ~itself
        ],
    }
    if found := [
        f"{format_count(len(ids), 'sample')} {problem} ({format_list(ids, 3)})"
        for problem, ids in problems.items()
        if len(ids)
    ]:
        raise CheckError(
            f"{benchmark.baseline.settings.weights}: expected a test part that is new to these "
            f"weights [weights-saw-test], found in fold {test.fold_name} {', and '.join(found)}. "
            "Remove `baseline.weights` to train again, or test them on other data."
        )


def _trained_under_other_names(benchmark: Benchmark, stamp: WeightsMetadata) -> list[str]:
    """Today's ids of the samples behind `stamp`, if a frozen version has the fold that made it."""
    project, ids = benchmark.project, []
    for version in frozen_versions(project.splits(benchmark.name)):
        split = read_split(project.split(benchmark.name, version))
        for fold in split.folds:
            if split.train_fingerprint(fold) == stamp.train_fingerprint:
                earlier = trace_samples(split, benchmark.manifest, project.store)
                ids += earlier.current_ids(split.seen_by(fold))
    return ids
