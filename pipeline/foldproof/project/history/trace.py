"""`foldproof trace`: verify every hash on the way from a result back to the raw files."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from foldproof.project.benchmark import Benchmark
from foldproof.project.freshness import require_current_manifest, require_intact, verify_inputs
from foldproof.project.history.stored import scoring_choices
from foldproof.project.paths import BASELINE, Project, metrics_file
from foldproof.splits.protocols.freeze import list_hashes, read_lists, verified_split
from foldproof.utils.errors import CheckError, FoldproofError
from foldproof.utils.files import read_json
from foldproof.utils.hashing import hash_bytes, hash_file, hash_folder, hash_path, hash_value
from foldproof.utils.text import format_count

_ABSENT = "not on this machine (`dvc pull` or `dvc repro` brings it), so not verified"
_LINK_COLUMN_WIDTH = 12

# Verifies one link of the chain as it is iterated, and yields the lines that describe it.
type Verifier = Callable[[], Iterator[str]]


def trace(project: Project, name: str, result: str = BASELINE) -> None:
    """Print each link of a result's chain, and then raise a `CheckError` if any is broken."""
    chain = ProvenanceChain(Benchmark(project, name), result)
    broken_links = []
    for link, verify in chain.verifiers().items():
        try:
            lines = list(verify())
        except (FoldproofError, FileNotFoundError) as error:
            broken_links.append(link)
            if missing_file := getattr(error, "filename", None):
                lines = [f"BROKEN: {missing_file} is missing. Try `dvc pull`."]
            else:
                lines = [f"BROKEN: {error}"]
        for index, line in enumerate(lines):
            heading = link if index == 0 else ""
            print(f"{heading:{_LINK_COLUMN_WIDTH}}{line}")
    if broken_links:
        raise CheckError(
            f"The metrics are stale or altered. The chain is broken at: {', '.join(broken_links)}."
        )
    print("Every link that is here holds.")


class ProvenanceChain:
    """The files that a result was made from, checked against the hashes in its provenance.json.

    The links are the result, its weights and caches (or a user's predictions), the split, the
    manifest, the converted masks and the raw files.
    """

    def __init__(self, benchmark: Benchmark, result: str) -> None:
        self._benchmark = benchmark
        self._project = benchmark.project
        self._dataset = benchmark.settings.dataset
        self._folder = self._project.result(benchmark.name, result)
        path = self._folder / "provenance.json"
        if not path.is_file():
            raise CheckError(
                f"Expected {path}, found nothing: no run has ended yet, or the last one failed "
                "and any metrics are stale. Run `dvc repro`, or `score` for a named result."
            )
        self._provenance = read_json(path)

    def reason_if_stale(self) -> str | None:
        """Return, on one line, why the current inputs would give another result, or else None."""
        try:
            for verify in (self._verify_result, self._verify_manifest, self._verify_split):
                list(verify())
            require_current_manifest(self._project, self._dataset, self._benchmark.manifest)
        except (FoldproofError, FileNotFoundError) as error:
            return " ".join(str(error).split())
        return None

    def verifiers(self) -> dict[str, Verifier]:
        """Return the verifier of each link, in order from the result to the raw files."""
        name = self._benchmark.name
        verifiers: dict[str, Verifier] = {"result": self._verify_result}
        if "baseline" in self._provenance:
            verifiers["weights"] = partial(
                self._verify_folds, "weights", self._project.models(name)
            )
            verifiers["cache"] = partial(self._verify_folds, "cache", self._project.caches(name))
        else:
            verifiers["predictions"] = self._verify_predictions
        return verifiers | {
            "split": self._verify_split,
            "manifest": self._verify_manifest,
            "masks": self._verify_masks,
            "raw": self._verify_raw,
        }

    def _verify_result(self) -> Iterator[str]:
        provenance = self._provenance
        path = metrics_file(self._folder)
        _require_hash(path, provenance["metrics"], hash_file(path))
        for key, name in (("scores", "scores.csv"), ("tables", "tables"), ("plots", "plots")):
            _require_hash(self._folder / name, provenance[key], hash_path(self._folder / name))
        metrics = read_json(path)
        if changed := self._changed_settings(metrics):
            raise CheckError(
                f"{path} is stale: it was made with another `{changed[0]}` than params.yaml has "
                "now. Run `dvc repro`, or score the predictions again."
            )
        headline = metrics.get("headline")
        score = f"{headline['metric']} {headline['value']:.4f}" if headline else "no scores"
        yield f"{path}  {provenance['metrics']}  {score}, by foldproof {provenance['foldproof']}"
        if backbone := provenance.get("backbone"):
            revision = f" at revision {backbone['revision']}" if backbone["revision"] else ""
            yield f"backbone {backbone['name']}{revision}  {backbone['sha']}"

    def _changed_settings(self, metrics: dict[str, Any]) -> list[str]:
        """Return the keys of params.yaml that have changed since the result was made."""
        provenance = self._provenance
        settings = self._benchmark.settings
        baseline = settings.baseline.model_dump()
        is_unchanged = {
            "dataset": provenance["dataset"] == settings.dataset,
            "task": provenance["task"] == settings.task,
            "split.version": provenance["split"]["version"] == settings.split.version,
            "scoring": scoring_choices(metrics) == settings.scoring.model_dump(),
            # A result from a user's predictions does not depend on the baseline.
            "baseline": provenance.get("baseline", baseline) == baseline,
        }
        return [key for key, unchanged in is_unchanged.items() if not unchanged]

    def _verify_folds(self, key: str, folder: Path) -> Iterator[str]:
        """Verify each fold's subfolder of `folder` against the fold's hash called `key`."""
        for fold, hashes in self._provenance["folds"].items():
            if folder.exists():
                _require_hash(folder / fold, hashes[key], hash_folder(folder / fold))
                yield f"{folder / fold}  {hashes[key]}"
            else:
                yield f"{folder / fold}  {hashes[key]}  {_ABSENT}"

    def _verify_predictions(self) -> Iterator[str]:
        relative_path = self._provenance["predictions"]["path"]
        sha = self._provenance["predictions"]["hash"]
        if relative_path and (path := self._project.root / relative_path).exists():
            _require_hash(path, sha, hash_path(path))
            yield f"{path}  {sha}"
        elif sha:
            yield f"{sha}  not in the project, so not verified"
        else:
            yield "given in Python"
        if not all(fold["train_fingerprint"] for fold in self._provenance["folds"].values()):
            yield "unverified: they carry no fingerprint of what their model was trained on"

    def _verify_split(self) -> Iterator[str]:
        benchmark = self._benchmark
        project = self._project
        protocol = benchmark.settings.split
        lists = read_lists(protocol, benchmark.manifest, project.curated(self._dataset))
        split = verified_split(
            protocol, benchmark.manifest, project.splits(benchmark.name), list_hashes(lists)
        )
        path = project.split(benchmark.name, split.version)
        _require_hash(path, self._provenance["split"]["fingerprint"], split.fingerprint)
        findings = project.findings(benchmark.name)
        if self._provenance["findings"] != _hash_without_verdict(findings):
            _require_hash(findings, self._provenance["findings"], hash_file(findings))
        leaks = ", ".join(benchmark.require_passed_check()) or "none"
        yield f"{path}  {split.fingerprint}  {protocol.protocol}, allowed leaks: {leaks}"
        for fold in split.folds:
            yield f"{fold}: train_fingerprint {split.train_fingerprint(fold)}"

    def _verify_manifest(self) -> Iterator[str]:
        folder = self._project.manifest(self._dataset)
        # Reading the manifest verifies its tables against the hashes in manifest.json.
        n_samples = len(self._benchmark.manifest.samples)
        index = folder / "manifest.json"
        _require_hash(index, self._provenance["manifest"], hash_file(index))
        yield f"{folder}  {self._provenance['manifest']}  {format_count(n_samples, 'sample')}"

    def _verify_masks(self) -> Iterator[str]:
        folder = self._project.masks(self._dataset)
        manifest = self._benchmark.manifest
        files = manifest.annotation.converted_files(manifest, folder)
        if not files:
            return
        if folder.exists():
            require_intact(files)
            status = format_count(len(files), "mask")
        else:
            status = _ABSENT
        yield f"{folder}  {hash_value([file.sha for file in files])}  {status}"

    def _verify_raw(self) -> Iterator[str]:
        folder = self._project.raw(self._dataset)
        if not folder.exists():
            raise CheckError(
                f"{folder} is missing. Link your download: "
                f"foldproof add {self._dataset} --from PATH"
            )
        files = verify_inputs(self._project, self._dataset, self._benchmark.manifest)
        sha = hash_value([file.sha for file in files])
        yield f"{folder}  {sha}  {format_count(len(files), 'file')}"


def _hash_without_verdict(findings: Path) -> str:
    """Hash findings.json as 0.2.0 wrote it, whose results name that hash."""
    lines = findings.read_bytes().splitlines(keepends=True)
    return hash_bytes(b"".join(line for line in lines if not line.startswith(b'  "verdict": ')))


def _require_hash(path: Path, expected: str, actual: str) -> None:
    if actual != expected:
        raise CheckError(f"{path}: expected {expected}, as the result recorded, found {actual}.")
