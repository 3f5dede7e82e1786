"""Raw layout and curated tables -> one labelled row, and whatever is converted, for each sample."""

from foldproof import __version__
from foldproof.data.layouts.walk import walk
from foldproof.data.manifest.convert import converted
from foldproof.data.manifest.labelling import enforce_class_sets, read_labels
from foldproof.data.manifest.single_labels import require_single_labels
from foldproof.project.outputs import stage_output
from foldproof.project.params import Params
from foldproof.project.paths import Project
from foldproof.project.stored_order import has_text_order
from foldproof.reports.summary import describe_labels
from foldproof.utils.errors import InputError
from foldproof.utils.text import format_list


def run(project: Project, name: str) -> None:
    params = Params(project.params)
    settings, curated = params.dataset(name), project.curated(name)
    if (pinned := str(params.content.get("foldproof"))) != __version__:
        print(
            f"note: params.yaml says `foldproof: {pinned}`, and {__version__} is installed. "
            "Run `foldproof init` to update dvc.yaml, and change that line to make DVC run every "
            "stage with the installed code."
        )
    raw = walk(project.raw(name))
    if unseen := raw.linked_folders + raw.broken_links:
        raise InputError(
            f"{raw.root}: expected files and real folders, found links that DVC cannot hash: "
            f"{format_list(unseen)}. Run `foldproof add {name} --from PATH`, which links each file."
        )
    labels = read_labels(settings, raw, curated, has_text_order(project, name))
    enforce_class_sets(labels, settings.class_sets, curated)
    require_single_labels(labels, settings)
    folder = project.masks(name)
    with stage_output(project, "convert", name) as fresh:
        labels = converted(labels, settings, raw.root, fresh)
        labels.write(fresh)
    print(describe_labels(labels))
    for line in labels.annotation.describe_conversion(labels, folder):
        print(line)
