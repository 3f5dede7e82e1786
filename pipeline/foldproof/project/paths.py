"""Where a project's files live. dvc.yaml names the same paths."""

import os
from dataclasses import dataclass
from pathlib import Path

from foldproof.utils.errors import InputError
lazy from foldproof.utils.yaml_files import read_yaml

BASELINE = "baseline"


def metrics_of(result: Path) -> Path:
    return result.with_name(f"{result.name}.json")


def weights_file(fold: str, seed: int) -> Path:
    """The path of one model's weights, from the folder of a benchmark's models."""
    return Path(fold, f"seed{seed}.safetensors")


@dataclass(frozen=True)
class Project:
    root: Path

    @classmethod
    def find(cls, start: Path = Path()) -> Project:
        """The project that `start` lies in."""
        here = start.resolve()
        for folder in (here, *here.parents):
            if (folder / "params.yaml").is_file() and (folder / "dvc.yaml").is_file():
                return cls(Path(os.path.relpath(folder)))
        raise InputError(
            f"Expected params.yaml and dvc.yaml in {here} or above it, found no such project. "
            "Run `foldproof init` first."
        )

    @property
    def params(self) -> Path:
        return self.root / "params.yaml"

    @property
    def store(self) -> Path:
        return Path(os.environ.get("FOLDPROOF_STORE") or self.root / ".foldproof" / "store")

    @property
    def locks(self) -> Path:
        return self.root / ".foldproof" / "locks"

    @property
    def passed_checks(self) -> Path:
        return self.root / ".foldproof" / "passed"

    def raw(self, dataset: str) -> Path:
        return self.root / "data" / "raw" / dataset

    def curated(self, dataset: str) -> Path:
        return self.root / "data" / "curated" / dataset

    def masks(self, dataset: str) -> Path:
        return self.root / "data" / "masks" / dataset

    def manifest(self, dataset: str) -> Path:
        return self.root / "data" / "manifests" / dataset

    def splits(self, benchmark: str) -> Path:
        return self.root / "data" / "splits" / benchmark

    def split(self, benchmark: str, version: str) -> Path:
        return self.splits(benchmark) / f"{version}.json"

    def caches(self, benchmark: str) -> Path:
        return self.root / "data" / "caches" / benchmark

    def models(self, benchmark: str) -> Path:
        return self.root / "data" / "models" / benchmark

    def weights(self, benchmark: str, fold: str, seed: int) -> Path:
        return self.models(benchmark) / weights_file(fold, seed)

    def metrics(self, benchmark: str) -> Path:
        return metrics_of(self.details(benchmark))

    def details(self, benchmark: str) -> Path:
        return self.root / "metrics" / benchmark

    def result(self, benchmark: str, name: str) -> Path:
        """The folder of a result's details. `metrics_of` gives its metrics."""
        details = self.details(benchmark)
        return details if name == BASELINE else details / "results" / name

    def findings(self, benchmark: str) -> Path:
        return self.details(benchmark) / "findings.json"

    def failed_check(self, benchmark: str) -> Path:
        return self.details(benchmark) / "failed-check.html"

    def drawn_versions(self, benchmark: str) -> Path:
        """In a private project, the fingerprint of each frozen split. Git tracks this file."""
        return self.details(benchmark) / "versions.json"

    @property
    def is_private(self) -> bool:
        """Whether dvc.yaml keeps the splits in DVC's storage, as `init --private` arranges."""
        try:
            outputs = read_yaml(self.root / "dvc.yaml")["stages"]["split"]["do"]["outs"]
            return any(flags.get("cache", True) for out in outputs for flags in out.values())
        except FileNotFoundError, KeyError, TypeError, AttributeError:
            return False

    def require_outside_raw(self, path: Path) -> None:
        """Raw data may be a link to a folder, or a folder of links to files."""
        raw, place = self.root / "data" / "raw", path.resolve()
        roots = {raw.resolve(), *(entry.resolve() for entry in raw.glob("*"))}
        for folder, _, names in os.walk(raw):
            for link in (
                Path(folder, name) for name in names[:1] if Path(folder, name).is_symlink()
            ):
                # As far up as the names agree is the download that the links mirror.
                real, shown = link.resolve().parent, link.parent
                while real.name == shown.name and real.parent.name == shown.parent.name:
                    real, shown = real.parent, shown.parent
                roots.add(real)
        if inside := [root for root in roots if root == place or root in place.parents]:
            raise InputError(
                f"Expected a folder outside the raw data, found {path} inside {inside[0]}. "
                "Choose another: raw data is never written to."
            )
