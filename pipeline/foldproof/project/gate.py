"""The check that `load`, `score` and `export` make before they use a split."""

from foldproof.project.benchmark import Benchmark
from foldproof.project.freshness import require_current_manifest
from foldproof.project.params import Params
from foldproof.splits.differences import input_differences
from foldproof.splits.protocols.freeze import list_hashes, read_lists
from foldproof.utils.errors import CheckError


def require_checked_inputs(benchmark: Benchmark) -> list[str]:
    """Raise a `CheckError` unless the split has passed a check of the current inputs.

    Returns the leaks that it has and that `split.allow` permits.
    """
    project = benchmark.project
    settings = benchmark.settings
    manifest = benchmark.manifest
    allowed = benchmark.require_passed_check()
    if Params(project.params).benchmark(benchmark.name).split != settings.split:
        raise CheckError(
            f"{project.params}: the split of {benchmark.name} has changed since it was loaded. Run "
            "`dvc repro`, and load it again."
        )
    require_current_manifest(project, settings.dataset, manifest)
    lists = read_lists(settings.split, manifest, project.curated(settings.dataset))
    if changed := input_differences(benchmark.split.inputs, list_hashes(lists)):
        raise CheckError(f"The split and its check are stale: {changed[0]}. Run `dvc repro`.")
    return allowed
