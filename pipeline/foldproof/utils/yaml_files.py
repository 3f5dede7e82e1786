"""Read and write YAML 1.2, as DVC does (a class called `no` stays text), and keep its comments."""

import io
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from foldproof.utils.errors import InputError
from foldproof.utils.files import read_text, write_text


def _round_trip_yaml() -> YAML:
    yaml = YAML()
    yaml.preserve_quotes = True
    yaml.width = 4096
    yaml.indent(mapping=2, sequence=4, offset=2)
    return yaml


def parse_yaml(text: str, where: object) -> Any:
    """Parse YAML text. `where` names its origin in the error message."""
    try:
        return _round_trip_yaml().load(text)
    except YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        problem = getattr(error, "problem", error)
        line = f", line {mark.line + 1}" if mark else ""
        raise InputError(
            f"{where}{line}: expected valid YAML, but: {problem}. Check the indentation, and put "
            "quotes around text that starts with { or *."
        ) from None


def read_yaml(path: Path) -> Any:
    """Return the file's mapping, which keeps its comments when written again."""
    content = parse_yaml(read_text(path), path)
    if not isinstance(content, dict | None):
        raise InputError(f"{path}: expected `key: value` lines, found {type(content).__name__}.")
    return content or {}


def write_yaml(path: Path, content: Any) -> None:
    buffer = io.StringIO()
    _round_trip_yaml().dump(content, buffer)
    write_text(path, buffer.getvalue())
