"""Making a named result known to DVC."""

from pathlib import Path

from foldproof.project.paths import Project
from foldproof.utils.files import read_text
from foldproof.utils.yaml_files import read_yaml, write_yaml


def list_result(project: Project, folder: Path) -> None:
    """`dvc metrics diff` reads only the files that dvc.yaml names."""
    path, place = project.root / "dvc.yaml", folder.relative_to(project.root).as_posix()
    text = read_text(path)
    if f"{place}.json" not in text:
        content = read_yaml(path)
        content.setdefault("metrics", []).append(f"{place}.json")
        write_yaml(path, content)
