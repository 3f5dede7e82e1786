"""Find out how many test samples are leaked, why, and with predictions, what that added to a score.

It needs no project, and writes report.html, review.html, findings.json, links.csv and samples.csv.
The exit status is 1 if the split leaks or is broken, and 2 if the verdict is undecided or the input
cannot be used.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from foldproof.cli.options import add_audited_data, read_options
from foldproof.utils.errors import CheckError, UndecidedError
lazy from foldproof.audit.output import REPORT_FILE, choose_output_folder, write_audit
lazy from foldproof.audit.run import run_audit
lazy from foldproof.audit.terminal import list_next_steps, print_outcome, print_reading
lazy from foldproof.data.reading.location import locate
lazy from foldproof.project.privacy import lies_in_private_project
lazy from foldproof.reports.review import REVIEW_FILE
lazy from foldproof.utils.parallel import status

HELP = "check any folder, and any existing split of it"


def add_arguments(parser: ArgumentParser) -> None:
    add_audited_data(parser)
    parser.add_argument(
        "--predictions",
        type=Path,
        metavar="FILE",
        help="your model's predictions on the test part, in any form that `score` takes, to "
        "measure what the leak added (default: none)",
    )
    parser.add_argument(
        "--column",
        help="the column of the predictions that holds the predicted class (default: inferred)",
    )
    parser.add_argument(
        "--out",
        type=Path,
        metavar="DIR",
        help="the folder for the report, outside the data (default: foldproof-audit)",
    )


def run(options: Namespace) -> None:
    reading_options = read_options(options)
    location = locate(options.path, reading_options)
    out = choose_output_folder(options.out, location.folders)
    if options.predictions:
        options.predictions.stat()
    name = options.path.absolute().name
    outcome = run_audit(
        name, location, reading_options, options.predictions, options.column, print_reading
    )
    next_steps = list_next_steps(outcome, options.path)
    with status("Writing the report"):
        n_pairs = write_audit(out, outcome, lies_in_private_project(out), next_steps)
    print_outcome(outcome)

    lines = [outcome.conclusion(), f"Report: {out / REPORT_FILE}"]
    if n_pairs:
        lines.append(f"Review the pairs: {out / REVIEW_FILE}")
    lines += [f"{purpose}: {command}" for purpose, command in next_steps.items()]
    conclusion = "\n".join(lines)
    if outcome.verdict == "leaks":
        raise CheckError(conclusion)
    if outcome.verdict == "undecided":
        raise UndecidedError(conclusion)
    print(conclusion)
