"""The `manifest` stage: scan and link the samples, and write the manifest and the dataset card."""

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
    settings = Params(project.params).dataset(name)
    labels = LabelledSamples.read(project.masks(name))
    manifest = build_manifest(
        labels, settings, project.raw(name), project.masks(name), project.store
    )
    findings = check_dataset(manifest)
    # The old manifest says how a stored project numbers its classes, so a failure must keep it.
    with stage_output(project, "manifest", name, keep_old=True) as folder:
        manifest.write(folder)
        write_text(folder / "README.md", render_card(name, settings, manifest, findings))

    card = project.manifest(name) / "README.md"
    print(f"Scanned {format_count(len(manifest.samples), 'sample')}. Card: {card}")
    for line in (*describe_links(manifest), *findings):
        print(f"  {line}")
