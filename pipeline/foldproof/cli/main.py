"""Parse the command line, run a subcommand, and turn its failure into a message and a status.

Heavy imports are lazy, so each subcommand loads only what it uses.
"""

import errno
import gc
import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from importlib import import_module
from io import TextIOWrapper

lazy import pandas as pd

from foldproof import __version__
from foldproof.utils.errors import FoldproofError, InputError
from foldproof.utils.strings import PYTHON_STRINGS

_COMMAND_NAMES = (
    "init",
    "add",
    "recipes",
    "audit",
    "fix",
    "score",
    "compare",
    "trace",
    "export",
    "store",
    "stage",
)
COMMANDS = {name: import_module(f"foldproof.cli.{name}") for name in _COMMAND_NAMES}
_COMMANDS_WITHOUT_PANDAS = ("init", "recipes", "store")
_NO_ROOM_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_INTERRUPTED_STATUS = 130
_BROKEN_PIPE_STATUS = 141


def main() -> None:
    """Run the command in `sys.argv`, and exit with its status."""
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # A manifest is millions of small objects, which the collector would keep walking.
    gc.set_threshold(200_000)
    status = run(sys.argv[1:])
    # Skipping the final collection saves time, but makes torch's extensions report memory leaks.
    if "torch" not in sys.modules:
        gc.freeze()
    sys.exit(status)


def run(arguments: Sequence[str]) -> int:
    """Run a command and return its exit status.

    0 is success, 1 a leak or a failed check, 2 bad input or no resources, and 130 an interruption.
    """
    options = build_parser().parse_args(arguments)
    if options.command not in _COMMANDS_WITHOUT_PANDAS:
        pd.set_option(*PYTHON_STRINGS)
    try:
        COMMANDS[options.command].run(options)
    except FoldproofError as error:
        return _fail(str(error), error.exit_status)
    except FileNotFoundError as error:
        advice = (
            "Check the path; `dvc repro` makes missing outputs, `foldproof add` links raw data."
        )
        return _fail(f"Expected {error.filename}, found nothing there. {advice}")
    except BrokenPipeError:
        # The reader has left, as `head` does.
        return _BROKEN_PIPE_STATUS
    except MemoryError:
        return _fail("Out of memory. Close other programs, or lower the baseline's `size`.")
    except OSError as error:
        if error.errno in _NO_ROOM_ERRORS:
            return _fail(
                f"There is no room for {error.filename or 'a file'} ({error.strerror}). Free some "
                "space, perhaps with `foldproof store --prune`, and run the same command again."
            )
        return _fail(f"{error.filename or 'A file'} cannot be used: {error.strerror or error}.")
    except KeyboardInterrupt:
        return _fail("Interrupted.", _INTERRUPTED_STATUS)
    return 0


def _fail(message: str, status: int = InputError.exit_status) -> int:
    """Print an error after all earlier output, and return the exit status."""
    sys.stdout.flush()
    print(f"error: {message}", file=sys.stderr)
    return status


def build_parser() -> ArgumentParser:
    """Return the parser of all commands, from which the manual's reference is generated too."""
    parser = ArgumentParser(
        prog="foldproof", description="Turn raw datasets into leak-checked, versioned benchmarks."
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    for name, command in COMMANDS.items():
        subparser = commands.add_parser(name, help=command.HELP, description=command.__doc__)
        subparser.set_defaults(command=name)
        command.add_arguments(subparser)
    return parser
