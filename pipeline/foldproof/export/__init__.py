"""`foldproof export`: a checked split, for other tools. Add a new format to `FORMATS`."""

from importlib import import_module
from pathlib import Path

from foldproof.errors import InputError
from foldproof.files import replacing_folder
lazy from foldproof.benchmark import Benchmark

FORMATS = {
    "lists": "lists",
    "csv": "tables",
    "folders": "folders",
    "nnunet": "nnunet",
    "coco": "coco",
    "yolo": "yolo",
}


def export(benchmark: Benchmark, format_name: str, out: Path) -> None:
    benchmark.allowed_leaks()
    benchmark.project.require_outside_raw(out)
    if out.is_file() or (out.exists() and any(out.iterdir())):
        raise InputError(
            f"--out: expected a new or empty folder, found files at {out}. Choose another."
        )
    with replacing_folder(out) as folder:
        import_module(f"{__name__}.{FORMATS[format_name]}").write(benchmark, folder)
