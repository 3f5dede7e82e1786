"""Labelled rows and raw files -> the manifest and the dataset card."""

from foldproof.data.manifest.build import build_manifest
from foldproof.data.manifest.labels import LabelledSamples
from foldproof.project.outputs import stage_output
from foldproof.project.params import Params
from foldproof.project.paths import Project
from foldproof.reports.card import render_card
from foldproof.reports.summary import describe_links
from foldproof.splits.checks.dataset import check_dataset
from foldproof.utils.files import write_text
from foldproof.utils.text import format_count


def run(project: Project, name: str) -> None:
    settings, folder = Params(project.params).dataset(name), project.manifest(name)
    labels = LabelledSamples.read(project.masks(name))
    manifest = build_manifest(
        labels, settings, project.raw(name), project.masks(name), project.store
    )
    findings = check_dataset(manifest)
    # The old manifest says how a stored project numbers its classes, so a failure must keep it.
    with stage_output(project, "manifest", name, keep_old=True) as fresh:
        manifest.write(fresh)
        write_text(fresh / "README.md", render_card(name, settings, manifest, findings))

    print(f"Scanned {format_count(len(manifest.samples), 'sample')}. Card: {folder / 'README.md'}")
    for line in (*describe_links(manifest), *findings):
        print(f"  {line}")
