"""The `locate` stage: link the raw data into the temporary folder of a DVC experiment.

`dvc exp run --temp` and `--queue` check the project out from git, which ignores the raw data, and
DVC stops before a stage whose input is missing. So `convert` waits for this stage's marker. Git
ignores that too, which makes DVC run the stage once in every new folder.
"""

from foldproof.project.params import Params
from foldproof.project.paths import Project
from foldproof.project.setup.raw import mark_located


def run(project: Project, name: str) -> None:
    Params(project.params).dataset(name)
    link, original = project.raw(name), project.workspace.raw(name)
    if original.exists() and not link.exists() and not link.is_symlink():
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(original.resolve(), target_is_directory=True)
    mark_located(project, name)
