"""Write the dataset with a corrected split, in the form in which it came.

Data without a split is given one. The original is never changed, and the output is kept only if
its own audit is clear. The exit status is 2 if a question is open or the input cannot be used, and
1 if no clear split could be written.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from foldproof.cli.options import add_audited_data, read_options
lazy from foldproof.audit.fix import plan_fix, write_fix
lazy from foldproof.audit.fix.destination import check_destination
lazy from foldproof.audit.run import run_audit
lazy from foldproof.audit.terminal import print_reading
lazy from foldproof.data.reading.location import locate

HELP = "write a split without leaks, in the data's own form"


def add_arguments(parser: ArgumentParser) -> None:
    add_audited_data(parser)
    parser.add_argument(
        "--out",
        type=Path,
        required=True,
        metavar="DIR",
        help="a new folder for the fixed dataset, outside the data",
    )
    parser.add_argument(
        "--strategy",
        choices=("drop-train", "drop-test", "redraw"),
        default="drop-train",
        help="keep the test part whole, keep the training part whole, or move groups and keep the "
        "parts' sizes and classes (default: drop-train)",
    )
    parser.add_argument(
        "--shares",
        type=float,
        nargs=3,
        metavar=("TRAIN", "VAL", "TEST"),
        help="the sizes of the parts, for data without a split (default: 70 10 20)",
    )
    parser.add_argument(
        "--seed", type=int, default=0, help="chooses among equally good splits (default: 0)"
    )


def run(options: Namespace) -> None:
    reading_options = read_options(options)
    location = locate(options.path, reading_options)
    # The search takes time, so a folder that cannot be used is refused before it.
    check_destination(options.out, location, reading_options)
    name = options.path.absolute().name
    outcome = run_audit(name, location, reading_options, on_read=print_reading)
    if answer := outcome.answer():
        print("\n  ".join(answer), end="\n\n", flush=True)
    plan = plan_fix(outcome, options.strategy, options.seed, options.shares)
    result = write_fix(outcome, plan, options.out)
    print(*result.describe(), f"To see its report: foldproof audit {result.arguments}", sep="\n")
