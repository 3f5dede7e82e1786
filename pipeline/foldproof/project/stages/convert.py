"""The `convert` stage: label each sample of the raw folder, and convert masks to one format."""

from foldproof import __version__
from foldproof.data.layouts.walk import walk
from foldproof.data.manifest.convert import convert_dataset
from foldproof.data.manifest.labelling import enforce_class_sets, read_labels
from foldproof.data.manifest.single_labels import require_single_labels
from foldproof.project.legacy_class_order import has_text_order
from foldproof.project.outputs import stage_output
from foldproof.project.params import Params
from foldproof.project.paths import Project
from foldproof.reports.summary import describe_labels
from foldproof.utils.errors import InputError
from foldproof.utils.text import format_list


def run(project: Project, name: str) -> None:
    params = Params(project.params)
    settings = params.dataset(name)
    curated = project.curated(name)
    pinned_version = str(params.content.get("foldproof"))
    if pinned_version != __version__:
        print(
            f"note: params.yaml says `foldproof: {pinned_version}`, and {__version__} is "
            "installed. Run `foldproof init` to update dvc.yaml, and change that line to make DVC "
            "run every stage with the installed code."
        )
    raw = walk(project.raw(name))
    if bad_links := raw.linked_folders + raw.broken_links:
        raise InputError(
            f"{raw.root}: expected files and real folders, found links that DVC cannot hash: "
            f"{format_list(bad_links)}. Run `foldproof add {name} --from PATH`, which links each "
            "file."
        )
    labels = read_labels(settings, raw, curated, has_text_order(project, name))
    enforce_class_sets(labels, settings.class_sets, curated)
    require_single_labels(labels, settings)
    with stage_output(project, "convert", name) as folder:
        labels = convert_dataset(labels, settings, raw.root, folder)
        labels.write(folder)
    print(describe_labels(labels))
    for line in labels.annotation.describe_conversion(labels, project.masks(name)):
        print(line)
