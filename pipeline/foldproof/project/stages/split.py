"""Manifest -> a frozen split, drawn only if its version is new."""

from foldproof.project.benchmark import Benchmark
from foldproof.project.deleted_splits import known_fingerprint, record_versions, refuse_deleted
from foldproof.project.outputs import require_own_draft, require_own_findings
from foldproof.project.paths import Project
from foldproof.splits.model import DRAFT
from foldproof.splits.protocols.freeze import draw_or_verify_split
from foldproof.splits.protocols.lineage import trace_samples
from foldproof.splits.storage import read_split
from foldproof.utils.text import format_count, format_list


def run(project: Project, name: str) -> None:
    benchmark = Benchmark(project, name)
    settings, manifest = benchmark.settings, benchmark.manifest
    benchmark.require_compatible()
    curated = project.curated(settings.dataset)
    refuse_deleted(project, name)
    require_own_findings(project, name)
    if settings.split.version == DRAFT:
        require_own_draft(project.split(name, DRAFT))
    known = known_fingerprint(project, name, settings.split.version)
    split, is_new = draw_or_verify_split(
        settings.split, manifest, project.splits(name), curated, project.store, known
    )
    record_versions(project, name, split)

    benchmark.print_split(split)
    reasons = {id_: why for fold in split.folds.values() for id_, why in fold.withheld.items()}
    if reasons:
        print(f"Withheld: {format_list((f'{id_} ({why})' for id_, why in reasons.items()), 3)}")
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
            f"note: {format_count(len(suspects), 'new sample')} will not be tested where {parent} "
            f"trained on {format_list(sorted(trained.intersection(version.untraced)), 3)}. Those are "
            "gone, so the new ones may be the same in another form. To draw afresh, change "
            "`split.seed` with the next version."
        )
