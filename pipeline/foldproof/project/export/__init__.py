"""`foldproof export`: a checked split, for other tools. Add a new format to `FORMATS`."""

from importlib import import_module
from pathlib import Path

from foldproof.project.privacy import lies_in_private_project
from foldproof.utils.errors import InputError
from foldproof.utils.files import ignore_in_git, replacing_folder
lazy from foldproof.project.benchmark import Benchmark
lazy from foldproof.project.gate import require_checked_inputs

FORMATS = {
    "lists": "lists",
    "csv": "tables",
    "folders": "folders",
    "domain-folders": "domain_folders",
    "nnunet": "nnunet",
    "coco": "coco",
    "yolo": "yolo",
}


def export(benchmark: Benchmark, format_name: str, out: Path) -> None:
    benchmark.project.require_outside_raw(out)
    if out.is_file() or (out.exists() and any(out.iterdir())):
        raise InputError(
            f"--out: expected a new or empty folder, found files at {out}. Choose another."
        )
    require_checked_inputs(benchmark)
    with replacing_folder(out) as folder:
        if benchmark.project.is_private or lies_in_private_project(out):
            ignore_in_git(folder)
        import_module(f"{__name__}.{FORMATS[format_name]}").write(benchmark, folder)
