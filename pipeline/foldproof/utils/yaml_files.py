"""YAML 1.2, as DVC reads it (a class called `no` stays text), with comments kept."""

import io
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from foldproof.utils.errors import InputError
from foldproof.utils.files import read_text, write_text


def _yaml() -> YAML:
    yaml = YAML()
    yaml.preserve_quotes = True
    yaml.width = 4096
    yaml.indent(mapping=2, sequence=4, offset=2)
    return yaml


def parse_yaml(text: str, where: object) -> Any:
    try:
        return _yaml().load(text)
    except YAMLError as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", error)
        line = f", line {mark.line + 1}" if mark else ""
        raise InputError(
            f"{where}{line}: expected valid YAML, but: {problem}. Check the indentation, and put "
            "quotes around text that starts with { or *."
        ) from None


def read_yaml(path: Path) -> Any:
    """The file's mapping, which keeps its comments when written again."""
    content = parse_yaml(read_text(path), path)
    if not isinstance(content, dict | None):
        raise InputError(f"{path}: expected `key: value` lines, found {type(content).__name__}.")
    return content or {}


def write_yaml(path: Path, content: Any) -> None:
    text = io.StringIO()
    _yaml().dump(content, text)
    write_text(path, text.getvalue())
