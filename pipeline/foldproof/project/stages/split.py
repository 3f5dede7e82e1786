"""The `split` stage: draw and freeze a new version of the split, or verify a frozen one."""

from functools import partial

from foldproof.project.benchmark import Benchmark
from foldproof.project.deleted_splits import known_fingerprint, record_versions, refuse_deleted
from foldproof.project.outputs import require_own_draft, require_own_findings
from foldproof.project.paths import Project
from foldproof.reports.summary import verdict
from foldproof.splits.model import DRAFT, Split
from foldproof.splits.protocols.freeze import draw_or_verify_split
from foldproof.splits.protocols.lineage import trace_samples
from foldproof.splits.storage import read_split
from foldproof.utils.errors import UndecidedError
from foldproof.utils.text import format_count, format_list


def run(project: Project, name: str) -> None:
    benchmark = Benchmark(project, name)
    protocol = benchmark.settings.split
    benchmark.require_compatible()
    refuse_deleted(project, name)
    require_own_findings(project, name)
    if protocol.version == DRAFT:
        require_own_draft(project.split(name, DRAFT))
    split, is_new = draw_or_verify_split(
        protocol,
        benchmark.manifest,
        project.splits(name),
        project.curated(benchmark.settings.dataset),
        project.store,
        known_fingerprint(project, name, protocol.version),
        partial(_require_no_open_question, benchmark),
    )
    record_versions(project, name, split)

    benchmark.print_split(split)
    _print_withheld(split)
    if not is_new:
        print(f"{split.version} matches its inputs, and was not drawn again.")
    elif split.parent:
        print(f"Drew {split.version}; the samples of {split.parent} kept their sides.")
        _print_suspects(benchmark, split.parent)
    else:
        print(f"Drew {split.version}.")


def _require_no_open_question(benchmark: Benchmark, split: Split) -> None:
    """Raise before a split is frozen, if an answer could still change how it is drawn."""
    if questions := benchmark.open_questions(split):
        print(*questions, sep="\n")
        raise UndecidedError(f"{verdict(questions, True, [])} {split.version} was not written.")


def _print_withheld(split: Split) -> None:
    """Print some of the samples that a fold leaves out of training, each with its reason."""
    reasons: dict[str, str] = {}
    for fold in split.folds.values():
        reasons |= fold.withheld
    if reasons:
        examples = [f"{sample_id} ({reason})" for sample_id, reason in reasons.items()]
        print(f"Withheld: {format_list(examples, 3)}")


def _print_suspects(benchmark: Benchmark, parent_version: str) -> None:
    """Print a note on new samples that may be the parent's training samples in another form."""
    project = benchmark.project
    parent = read_split(project.split(benchmark.name, parent_version))
    lineage = trace_samples(parent, benchmark.manifest, project.store)
    trained_ids = {sample_id for fold in parent.folds for sample_id in parent.seen_by(fold)}
    if suspects := lineage.suspects(trained_ids):
        vanished_ids = sorted(trained_ids.intersection(lineage.untraced))
        print(
            f"note: {format_count(len(suspects), 'new sample')} will not be tested where "
            f"{parent_version} trained on {format_list(vanished_ids, 3)}. Those are gone, so the "
            "new ones may be the same in another form. To draw afresh, change `split.seed` with "
            "the next version."
        )
