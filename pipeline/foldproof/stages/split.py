"""Manifest -> a frozen split, drawn only if its version is new."""

from foldproof.benchmark import Benchmark
from foldproof.project import Project
from foldproof.protocols.freeze import settle_split
from foldproof.splits.deleted import checked_fingerprint, refuse_deleted
from foldproof.text import some_of


def run(project: Project, name: str) -> None:
    benchmark = Benchmark(project, name)
    settings, manifest = benchmark.settings, benchmark.manifest
    benchmark.require_fit()
    curated = project.curated(settings.dataset)
    refuse_deleted(project, name)
    known = checked_fingerprint(project, name, settings.split.version)
    split, is_new = settle_split(settings.split, manifest, project.splits(name), curated, known)

    benchmark.announce(split)
    reasons = {id_: why for fold in split.folds.values() for id_, why in fold.withheld.items()}
    if reasons:
        print(f"Withheld: {some_of((f'{id_} ({why})' for id_, why in reasons.items()), 3)}")
    if not is_new:
        print(f"{split.version} matches its inputs, and was not drawn again.")
    elif split.parent:
        print(f"Drew {split.version}; the samples of {split.parent} kept their sides.")
    else:
        print(f"Drew {split.version}.")
