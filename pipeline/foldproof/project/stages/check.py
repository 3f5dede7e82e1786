"""The leak gate: manifest and split -> findings."""

from pathlib import Path

from foldproof.project.benchmark import Benchmark
from foldproof.project.outputs import require_own_findings
from foldproof.project.paths import Project
from foldproof.reports.summary import verdict
from foldproof.splits.checks.dataset import check_dataset
from foldproof.splits.checks.findings import LEAKS, Finding
from foldproof.splits.checks.leaks import check_folds, not_checked
from foldproof.splits.storage import frozen_versions, read_split
from foldproof.utils.errors import CheckError
from foldproof.utils.files import write_json


def run(project: Project, name: str) -> None:
    benchmark = Benchmark(project, name)
    split, manifest, path = benchmark.split, benchmark.manifest, project.findings(name)
    benchmark.print_split(split)
    require_own_findings(project, name)
    others = [
        version for version in frozen_versions(project.splits(name)) if version != split.version
    ]
    of_split = [
        *check_folds(manifest, split.folds, benchmark.settings.split.allow),
        *(finding for version in others for finding in _edits(project.split(name, version))),
    ]
    gaps = not_checked(manifest)
    findings = [finding.to_json() for finding in (*of_split, *check_dataset(manifest))]
    checked = {"version": split.version, "fingerprint": split.fingerprint, "not_checked": gaps}
    write_json(path, {**checked, "findings": findings})

    for finding in of_split:
        print(finding)
    # The benchmark's own report comes with its scores, which a failed check never reaches.
    (page := project.failed_check(name)).unlink(missing_ok=True)
    if errors := {finding.code for finding in of_split if finding.severity == "error"}:
        benchmark.write_report(page)
        way_out = (
            " Set the next `split.version` to draw around the leak, or correct the lists first. To "
            "reproduce a published protocol that leaks, name its leaks in `split.allow`."
        )
        raise CheckError(
            f"{verdict(of_split, True, [])} {page} shows why, and {path} lists every sample."
            + (way_out if errors & set(LEAKS) else "")
        )
    print(verdict(of_split, True, gaps))


def _edits(path: Path) -> list[Finding]:
    try:
        read_split(path)
    except CheckError as error:
        return [Finding.of("split-edited", str(error).removesuffix("."))]
    return []
