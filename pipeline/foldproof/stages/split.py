"""Manifest -> a frozen split, drawn only if its version is new."""

from foldproof.benchmark import Benchmark
from foldproof.outputs import require_own_draft, require_own_findings
from foldproof.project import Project
from foldproof.protocols.freeze import settle_split
from foldproof.protocols.lineage import trace_samples
from foldproof.splits.deleted import known_fingerprint, record_versions, refuse_deleted
from foldproof.splits.model import DRAFT
from foldproof.splits.storage import read_split
from foldproof.text import counted, some_of


def run(project: Project, name: str) -> None:
    benchmark = Benchmark(project, name)
    settings, manifest = benchmark.settings, benchmark.manifest
    benchmark.require_fit()
    curated = project.curated(settings.dataset)
    refuse_deleted(project, name)
    require_own_findings(project, name)
    if settings.split.version == DRAFT:
        require_own_draft(project.split(name, DRAFT))
    known = known_fingerprint(project, name, settings.split.version)
    split, is_new = settle_split(
        settings.split, manifest, project.splits(name), curated, project.store, known
    )
    record_versions(project, name, split)

    benchmark.announce(split)
    reasons = {id_: why for fold in split.folds.values() for id_, why in fold.withheld.items()}
    if reasons:
        print(f"Withheld: {some_of((f'{id_} ({why})' for id_, why in reasons.items()), 3)}")
    if not is_new:
        print(f"{split.version} matches its inputs, and was not drawn again.")
    elif split.parent:
        print(f"Drew {split.version}; the samples of {split.parent} kept their sides.")
        _report_suspects(benchmark, split.parent)
    else:
        print(f"Drew {split.version}.")


def _report_suspects(benchmark: Benchmark, parent: str) -> None:
    project = benchmark.project
    earlier = read_split(project.split(benchmark.name, parent))
    version = trace_samples(earlier, benchmark.manifest, project.store)
    trained = {id_ for fold in earlier.folds for id_ in earlier.seen_by(fold)}
    if suspects := version.suspects(trained):
        print(
            f"note: {counted(len(suspects), 'new sample')} will not be tested where {parent} "
            f"trained on {some_of(sorted(trained.intersection(version.untraced)), 3)}. Those are "
            "gone, so the new ones may be the same in another form. To draw afresh, change "
            "`split.seed` with the next version."
        )
