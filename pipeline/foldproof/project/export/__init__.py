"""`foldproof export`: write a checked split in a format that other tools read.

To add a format, write a module with a `write(benchmark, out)`, and list it in `FORMATS`.
"""

from importlib import import_module
from pathlib import Path

from foldproof.project.privacy import lies_in_private_project
from foldproof.utils.errors import InputError
from foldproof.utils.files import ignore_in_git, replacing_folder
lazy from foldproof.project.benchmark import Benchmark
lazy from foldproof.project.gate import require_checked_inputs

# The module of each format. It is imported on use, so that the command line starts quickly.
FORMATS = {
    "lists": "lists",
    "csv": "csv_tables",
    "folders": "folders",
    "domain-folders": "domain_folders",
    "nnunet": "nnunet",
    "coco": "coco",
    "yolo": "yolo",
}


def export(benchmark: Benchmark, format_name: str, out: Path) -> None:
    """Write the benchmark's split to `out`, which must be a new or empty folder."""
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
