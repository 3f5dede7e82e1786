"""Markdown tables and code spans."""

import re
from collections.abc import Iterable, Sequence


def code(value: object) -> str:
    return f"`{value}`"


def code_list(values: Iterable[object]) -> str:
    return ", ".join(map(code, values))


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Return a Markdown table, with each cell on one line."""
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(_escape_cell, line))} |" for line in lines)


def _escape_cell(text: str) -> str:
    """Escape what would end the cell, or be read as emphasis or HTML outside a code span."""
    pieces = " ".join(text.split()).split("`")
    pieces[::2] = [re.sub(r"([*<])", r"\\\1", prose) for prose in pieces[::2]]
    return "`".join(pieces).replace("|", r"\|")
