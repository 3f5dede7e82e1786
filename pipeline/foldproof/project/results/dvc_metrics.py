"""List a named result's metrics file in dvc.yaml."""

from pathlib import Path

from foldproof.project.paths import Project
from foldproof.utils.files import read_text
from foldproof.utils.yaml_files import read_yaml, write_yaml


def add_to_dvc_metrics(project: Project, result_folder: Path) -> None:
    """Name the result's metrics file in dvc.yaml, since `dvc metrics diff` reads no others."""
    dvc_file = project.root / "dvc.yaml"
    metrics_file = f"{result_folder.relative_to(project.root).as_posix()}.json"
    if metrics_file not in read_text(dvc_file):
        content = read_yaml(dvc_file)
        content.setdefault("metrics", []).append(metrics_file)
        write_yaml(dvc_file, content)
