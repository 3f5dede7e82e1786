"""`foldproof trace`: the chain from a result to raw bytes, with every hash verified."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from foldproof.project.benchmark import Benchmark
from foldproof.project.freshness import require_current_manifest, require_intact, verify_inputs
from foldproof.project.paths import BASELINE, Project, metrics_of
from foldproof.splits.protocols.freeze import list_hashes, read_lists, verified_split
from foldproof.utils.errors import CheckError, FoldproofError
from foldproof.utils.files import read_json
from foldproof.utils.hashing import hash_file, hash_folder, hash_path, hash_value
from foldproof.utils.text import format_count

_ABSENT = "not on this machine (`dvc pull` or `dvc repro` brings it), so not verified"


def trace(project: Project, name: str, result: str = BASELINE) -> None:
    chain, broken = Chain(Benchmark(project, name), result), []
    for link, describe in chain.links().items():
        try:
            lines = list(describe())
        except (FoldproofError, FileNotFoundError) as error:
            broken.append(link)
            missing = getattr(error, "filename", None)
            lines = [
                f"BROKEN: {missing} is missing. Try `dvc pull`." if missing else f"BROKEN: {error}"
            ]
        for number, line in enumerate(lines):
            print(f"{'' if number else link:12}{line}")
    if broken:
        raise CheckError(
            f"The metrics are stale or altered. The chain is broken at: {', '.join(broken)}."
        )
    print("Every link that is here holds.")


class Chain:
    def __init__(self, benchmark: Benchmark, result: str) -> None:
        self._benchmark, self._project = benchmark, benchmark.project
        self._folder = self._project.result(benchmark.name, result)
        if not (path := self._folder / "provenance.json").is_file():
            raise CheckError(
                f"Expected {path}, found nothing: no run has ended yet, or the last one failed "
                "and any metrics are stale. Run `dvc repro`, or `score` for a named result."
            )
        self._stored = read_json(path)

    def staleness(self) -> str | None:
        """Why today's inputs would give another result, if they would."""
        benchmark = self._benchmark
        checks = [self._result, self._manifest, self._split]
        try:
            for check in checks:
                list(check())
            require_current_manifest(self._project, benchmark.settings.dataset, benchmark.manifest)
        except (FoldproofError, FileNotFoundError) as error:
            return " ".join(str(error).split())
        return None

    def links(self) -> dict[str, Callable[[], Iterator[str]]]:
        project, name = self._project, self._benchmark.name
        made: dict[str, Callable[[], Iterator[str]]] = {"predictions": self._predictions}
        if "baseline" in self._stored:
            made = {
                "weights": partial(self._by_fold, "weights", project.models(name)),
                "cache": partial(self._by_fold, "cache", project.caches(name)),
            }
        ends = {
            "split": self._split,
            "manifest": self._manifest,
            "masks": self._masks,
            "raw": self._raw,
        }
        return {"result": self._result, **made, **ends}

    def _result(self) -> Iterator[str]:
        stored, settings, path = self._stored, self._benchmark.settings, metrics_of(self._folder)
        _require(path, stored["metrics"], hash_file(path))
        for key, name in (("scores", "scores.csv"), ("tables", "tables"), ("plots", "plots")):
            _require(self._folder / name, stored[key], hash_path(self._folder / name))
        metrics = read_json(path)
        scoring = {key: value for key, value in metrics["scoring"].items() if key != "fingerprint"}
        baseline = settings.baseline.model_dump()
        for key, was, now in (
            ("dataset", stored["dataset"], settings.dataset),
            ("task", stored["task"], settings.task),
            ("split.version", stored["split"]["version"], settings.split.version),
            ("scoring", scoring, settings.scoring.model_dump()),
            ("baseline", stored.get("baseline", baseline), baseline),
        ):
            if was != now:
                raise CheckError(
                    f"{path} is stale: it was made with another `{key}` than params.yaml has now. "
                    "Run `dvc repro`, or score the predictions again."
                )
        headline = metrics.get("headline")
        score = f"{headline['metric']} {headline['value']:.4f}" if headline else "no scores"
        yield f"{path}  {stored['metrics']}  {score}, by foldproof {stored['foldproof']}"
        if backbone := stored.get("backbone"):
            revision = f" at revision {backbone['revision']}" if backbone["revision"] else ""
            yield f"backbone {backbone['name']}{revision}  {backbone['sha']}"

    def _by_fold(self, kind: str, folder: Path) -> Iterator[str]:
        for fold, hashes in self._stored["folds"].items():
            if folder.exists():
                _require(folder / fold, hashes[kind], hash_folder(folder / fold))
            yield f"{folder / fold}  {hashes[kind]}" + ("" if folder.exists() else f"  {_ABSENT}")

    def _predictions(self) -> Iterator[str]:
        place, sha = (self._stored["predictions"][key] for key in ("path", "hash"))
        if place and (path := self._project.root / place).exists():
            _require(path, sha, hash_path(path))
            yield f"{path}  {sha}"
        else:
            yield f"{sha}  not in the project, so not verified" if sha else "given in Python"
        if not all(fold["train_fingerprint"] for fold in self._stored["folds"].values()):
            yield "unverified: they carry no fingerprint of what their model was trained on"

    def _split(self) -> Iterator[str]:
        benchmark, project = self._benchmark, self._project
        protocol, curated = benchmark.settings.split, project.curated(benchmark.settings.dataset)
        lists = list_hashes(read_lists(protocol, benchmark.manifest, curated))
        split = verified_split(protocol, benchmark.manifest, project.splits(benchmark.name), lists)
        path = project.split(benchmark.name, split.version)
        _require(path, self._stored["split"]["fingerprint"], split.fingerprint)
        findings = project.findings(benchmark.name)
        _require(findings, self._stored["findings"], hash_file(findings))
        allowed = ", ".join(benchmark.allowed_leaks()) or "none"
        yield f"{path}  {split.fingerprint}  {protocol.protocol}, allowed leaks: {allowed}"
        for fold in split.folds:
            yield f"{fold}: train_fingerprint {split.train_fingerprint(fold)}"

    def _manifest(self) -> Iterator[str]:
        folder = self._project.manifest(self._benchmark.settings.dataset)
        samples = self._benchmark.manifest.samples
        _require(
            folder / "manifest.json", self._stored["manifest"], hash_file(folder / "manifest.json")
        )
        yield f"{folder}  {self._stored['manifest']}  {format_count(len(samples), 'sample')}"

    def _masks(self) -> Iterator[str]:
        folder, manifest = (
            self._project.masks(self._benchmark.settings.dataset),
            self._benchmark.manifest,
        )
        if files := manifest.annotation.converted_files(manifest, folder):
            if folder.exists():
                require_intact(files)
            state = format_count(len(files), "mask") if folder.exists() else _ABSENT
            yield f"{folder}  {hash_value([file.sha for file in files])}  {state}"

    def _raw(self) -> Iterator[str]:
        dataset = self._benchmark.settings.dataset
        if not (root := self._project.raw(dataset)).exists():
            raise CheckError(
                f"{root} is missing. Link your download: foldproof add {dataset} --from PATH"
            )
        files = verify_inputs(self._project, dataset, self._benchmark.manifest)
        yield f"{root}  {hash_value([file.sha for file in files])}  {format_count(len(files), 'file')}"


def _require(path: Path, expected: str, found: str) -> None:
    if found != expected:
        raise CheckError(f"{path}: expected {expected}, as the result recorded, found {found}.")
