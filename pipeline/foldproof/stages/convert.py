"""Raw layout and curated tables -> one labelled row, and whatever is converted, for each sample."""

from foldproof import __version__
from foldproof.errors import InputError
from foldproof.manifest.convert import converted
from foldproof.manifest.labels import read_labels, settle_class_sets
from foldproof.manifest.single_labels import require_single_labels
from foldproof.outputs import stage_output
from foldproof.params import Params
from foldproof.project import Project
from foldproof.report.summary import describe_labels
from foldproof.sources.walk import walk
from foldproof.stored_order import has_text_order
from foldproof.text import counted, some_of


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
            f"{some_of(unseen)}. Run `foldproof add {name} --from PATH`, which links each file."
        )
    labels = read_labels(settings, raw, curated, has_text_order(project, name))
    settle_class_sets(labels, settings.class_sets, curated)
    require_single_labels(labels, settings)
    folder = project.masks(name)
    with stage_output(project, "convert", name) as fresh:
        labels = converted(labels, settings, raw.root, fresh)
        labels.write(fresh)
    print(describe_labels(labels))
    if labels.areas is not None:
        print(f"Converted {counted(labels.areas.sample_id.nunique(), 'mask')} into {folder}.")
    if labels.boxes is not None:
        print(f"Read {counted(len(labels.boxes), 'box', 'boxes')}.")
