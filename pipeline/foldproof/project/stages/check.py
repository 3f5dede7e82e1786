"""The `check` stage: search the split for leaks, write findings.json, and fail on any error."""

from foldproof.project.benchmark import Benchmark
from foldproof.project.outputs import require_own_findings
from foldproof.project.paths import Project
from foldproof.reports.summary import verdict
from foldproof.splits.checks.dataset import check_dataset
from foldproof.splits.checks.findings import LEAKS, Finding, decide
from foldproof.splits.checks.leaks import check_folds, not_checked
from foldproof.splits.storage import frozen_versions, read_split
from foldproof.utils.errors import CheckError, UndecidedError
from foldproof.utils.files import write_json

_LEAK_ADVICE = (
    "Set the next `split.version` to draw around the leak, or correct the lists first. To "
    "reproduce a published protocol that leaks, name its leaks in `split.allow`."
)


def run(project: Project, name: str) -> None:
    benchmark = Benchmark(project, name)
    split = benchmark.split
    manifest = benchmark.manifest
    benchmark.print_split(split)
    require_own_findings(project, name)
    split_findings = [
        *check_folds(manifest, split.folds, benchmark.settings.split.allow),
        *benchmark.open_questions(split),
        *_check_other_versions(benchmark),
    ]
    unchecked = not_checked(manifest)
    findings_path = project.findings(name)
    content = {
        "version": split.version,
        "fingerprint": split.fingerprint,
        "verdict": decide(split_findings),
        "not_checked": unchecked,
        "findings": [finding.to_json() for finding in (*split_findings, *check_dataset(manifest))],
    }
    write_json(findings_path, content)

    for finding in split_findings:
        print(finding)
    # The benchmark's own report comes with its scores, which a failed check never reaches.
    report_path = project.failed_check(name)
    report_path.unlink(missing_ok=True)
    error_codes = {finding.code for finding in split_findings if finding.severity == "error"}
    if error_codes:
        benchmark.write_report(report_path)
        message = (
            f"{verdict(split_findings, True, [])} {report_path} shows why, and {findings_path} "
            "lists every sample."
        )
        if error_codes & set(LEAKS):
            message += f" {_LEAK_ADVICE}"
        raise CheckError(message)
    if decide(split_findings) == "undecided":
        benchmark.write_report(report_path)
        raise UndecidedError(
            f"{verdict(split_findings, True, [])} {report_path} shows the samples."
        )
    print(verdict(split_findings, True, unchecked))


def _check_other_versions(benchmark: Benchmark) -> list[Finding]:
    """Return a finding for each other frozen version of the split whose file has been edited."""
    project = benchmark.project
    findings = []
    for version in frozen_versions(project.splits(benchmark.name)):
        if version == benchmark.split.version:
            continue
        try:
            read_split(project.split(benchmark.name, version))
        except CheckError as error:
            findings.append(Finding.of("split-edited", str(error).removesuffix(".")))
    return findings
