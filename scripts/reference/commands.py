"""commands.md: every command and option, from the argument parser."""

import inspect
from argparse import Action, ArgumentParser, HelpFormatter
from collections.abc import Iterator
from functools import partial

from foldproof.cli.main import COMMANDS, build_parser
from reference.markdown import code, code_list, table

INTRODUCTION = """\
# Commands

`foldproof --version` prints the version. `foldproof COMMAND --help` prints a command's options.
[Errors](errors.md) lists the exit statuses. The pipeline itself runs with `dvc repro`.

Write positional arguments first, as in `foldproof add NAME --from PATH`. An option that takes
several values takes every word after it, up to the next option."""


def blocks() -> Iterator[str]:
    yield INTRODUCTION
    summaries = ([f"[`{name}`](#{name})", command.HELP] for name, command in COMMANDS.items())
    yield table(["Command", "Description"], summaries)
    for name, parser in _subparsers().items():
        yield f"## {name}"
        yield inspect.getdoc(COMMANDS[name]) or ""
        yield f"```text\n{_usage(parser)}\n```"
        if arguments := [action for action in parser._actions if action.dest != "help"]:
            yield table(["Argument", "Values", "Description"], map(_row, arguments))


def _subparsers() -> dict[str, ArgumentParser]:
    """Return each command's parser. argparse has no public way to list a parser's arguments."""
    return next(
        action.choices
        for action in build_parser()._actions
        if isinstance(action.choices, dict) and action.choices.keys() == COMMANDS.keys()
    )


def _usage(parser: ArgumentParser) -> str:
    """Return the usage line, whatever the width and the colours of the terminal."""
    unwrapped = ArgumentParser(
        prog=parser.prog,
        parents=[parser],
        add_help=False,
        color=False,
        formatter_class=partial(HelpFormatter, width=10_000),
    )
    return unwrapped.format_usage().removeprefix("usage: ").replace(" [-h]", "").strip()


def _row(action: Action) -> list[str]:
    name = action.option_strings[-1] if action.option_strings else action.metavar or action.dest
    return [code(name), _values(action), action.help or ""]


def _values(action: Action) -> str:
    """Describe what the argument takes, and its default if that is one of its choices."""
    if action.choices:
        default = f"; default {code(action.default)}" if action.default else ""
        return code_list(action.choices) + default
    if action.nargs == 0:
        return "no value"
    amounts = {"+": "one or more", "*": "any number", "?": "at most one"}
    return amounts.get(action.nargs, "one")
