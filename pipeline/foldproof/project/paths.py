"""Where a project's files live. dvc.yaml names the same paths."""

import os
from dataclasses import dataclass
from pathlib import Path

from foldproof.utils.errors import InputError
lazy from foldproof.utils.yaml_files import read_yaml

# The name of the result that the pipeline makes. `foldproof score --name` makes the others.
BASELINE = "baseline"
# Where in a project DVC makes the folders of `dvc exp run --temp` and `--queue`.
_EXPERIMENTS = (".dvc", "tmp", "exps")


def metrics_file(result: Path) -> Path:
    """Return the metrics file of a result, which lies beside its folder: <folder>.json."""
    return result.with_name(f"{result.name}.json")


def weights_file(fold: str, seed: int) -> Path:
    """Return the path of one model's weights, relative to the folder of a benchmark's models."""
    return Path(fold, f"seed{seed}.safetensors")


@dataclass(frozen=True)
class Project:
    """A folder with params.yaml and dvc.yaml. The paths that it returns need not exist."""

    root: Path

    @classmethod
    def find(cls, start: Path = Path()) -> Project:
        """Return the project that contains `start`, with a root relative to the working folder."""
        start = start.resolve()
        for folder in (start, *start.parents):
            if (folder / "params.yaml").is_file() and (folder / "dvc.yaml").is_file():
                return cls(Path(os.path.relpath(folder)))
        raise InputError(
            f"Expected params.yaml and dvc.yaml in {start} or above it, found no such project. "
            "Run `foldproof init` first."
        )

    @property
    def workspace(self) -> Project:
        """Return the project that runs this one as a temporary experiment, or else this one."""
        for folder in self.root.resolve().parents:
            if folder.parts[-len(_EXPERIMENTS) :] == _EXPERIMENTS:
                return Project(folder.parents[len(_EXPERIMENTS) - 1])
        return self

    @property
    def params(self) -> Path:
        return self.root / "params.yaml"

    @property
    def store(self) -> Path:
        """Return the folder of values that are computed once for each file, such as features."""
        return Path(
            os.environ.get("FOLDPROOF_STORE") or self.workspace.root / ".foldproof" / "store"
        )

    @property
    def locks(self) -> Path:
        """Return the folder of lock files, which keep two runs from writing the same outputs."""
        return self.root / ".foldproof" / "locks"

    @property
    def passed_checks(self) -> Path:
        """Return the folder that records which slow checks have passed, and on what inputs."""
        return self.root / ".foldproof" / "passed"

    def raw(self, dataset: str) -> Path:
        """Return the folder of the download, which is usually a link and is never written to."""
        return self.root / "data" / "raw" / dataset

    def located(self, dataset: str) -> Path:
        """Return the output of the `locate` stage, which git ignores."""
        return self.masks(dataset).with_name(f".{dataset}.located")

    def curated(self, dataset: str) -> Path:
        """Return the folder of files that people write, such as groups.csv and exclusions.csv."""
        return self.root / "data" / "curated" / dataset

    def masks(self, dataset: str) -> Path:
        """Return the output of the `convert` stage: the labels, and any converted masks."""
        return self.root / "data" / "masks" / dataset

    def manifest(self, dataset: str) -> Path:
        """Return the folder of the manifest's tables."""
        return self.root / "data" / "manifests" / dataset

    def splits(self, benchmark: str) -> Path:
        """Return the folder that holds every version of the benchmark's split."""
        return self.root / "data" / "splits" / benchmark

    def split(self, benchmark: str, version: str) -> Path:
        return self.splits(benchmark) / f"{version}.json"

    def caches(self, benchmark: str) -> Path:
        """Return the folder that holds a cache for each fold, which is all that training reads."""
        return self.root / "data" / "caches" / benchmark

    def models(self, benchmark: str) -> Path:
        """Return the folder that holds the baseline's weights for each fold and seed."""
        return self.root / "data" / "models" / benchmark

    def weights(self, benchmark: str, fold: str, seed: int) -> Path:
        return self.models(benchmark) / weights_file(fold, seed)

    def benchmark_results(self, benchmark: str) -> Path:
        """Return the folder of the benchmark's findings, and of the files of all its results."""
        return self.root / "metrics" / benchmark

    def result(self, benchmark: str, name: str) -> Path:
        """Return the folder of a result's scores, tables, plots, report and provenance.

        Its metrics lie beside the folder, in <folder>.json.
        """
        details = self.benchmark_results(benchmark)
        return details if name == BASELINE else details / "results" / name

    def findings(self, benchmark: str) -> Path:
        return self.benchmark_results(benchmark) / "findings.json"

    def failed_check(self, benchmark: str) -> Path:
        """Return the report that the `check` stage writes when it fails."""
        return self.benchmark_results(benchmark) / "failed-check.html"

    def drawn_versions(self, benchmark: str) -> Path:
        """Return the file in which a private project tells git each frozen split's fingerprint."""
        return self.benchmark_results(benchmark) / "versions.json"

    @property
    def is_private(self) -> bool:
        """Return whether dvc.yaml keeps splits in DVC's storage, as `init --private` arranges."""
        try:
            outputs = read_yaml(self.root / "dvc.yaml")["stages"]["split"]["do"]["outs"]
            return any(flags.get("cache", True) for output in outputs for flags in output.values())
        except FileNotFoundError, KeyError, TypeError, AttributeError:
            return False

    def require_outside_raw(self, path: Path) -> None:
        """Raise an `InputError` if `path` is in data/raw, or in a download that it links to."""
        real_path = path.resolve()
        for folder in _real_raw_folders(self.root / "data" / "raw"):
            if real_path.is_relative_to(folder):
                raise InputError(
                    f"Expected a folder outside the raw data, found {path} inside {folder}. "
                    "Choose another: raw data is never written to."
                )


def _real_raw_folders(raw: Path) -> list[Path]:
    """Return the folders in which the raw data really lies.

    A dataset in `raw` is a real folder, a link to a download, or a tree of real folders that
    holds a link to each file of a download.
    """
    folders = [raw.resolve(), *(dataset.resolve() for dataset in raw.glob("*"))]
    for parent, _, file_names in os.walk(raw):
        # The links in one folder lead to one download, so the first is enough.
        if file_names and (first_file := Path(parent, file_names[0])).is_symlink():
            folders.append(_download_behind(first_file))
    return folders


def _download_behind(link: Path) -> Path:
    """Return the highest folder above the link's target that the folders above `link` mirror.

    For data/raw/pets/all/cat/1.png -> /downloads/all/cat/1.png, that is /downloads/all.
    """
    original = link.resolve().parent
    mirror = link.parent
    while original.name == mirror.name and original.parent.name == mirror.parent.name:
        original, mirror = original.parent, mirror.parent
    return original
