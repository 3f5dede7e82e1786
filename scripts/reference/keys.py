"""Describe the fields of a `Settings` class as params.yaml keys: values, default and meaning."""

import ast
import inspect
import json
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import pairwise
from textwrap import dedent
from types import NoneType
from typing import Annotated, Any, Literal, NamedTuple, TypeAliasType, Union, get_args, get_origin

from pydantic.fields import FieldInfo

from foldproof.utils.settings import Settings
from reference.markdown import code

TYPE_NAMES = {
    str: "text",
    int: "whole number",
    float: "number",
    bool: "`true` or `false`",
    Any: "section",
}
BOUNDS = {"gt": ">", "ge": "≥", "lt": "<", "le": "≤"}


class Key(NamedTuple):
    """One row of a table of keys, as Markdown."""

    name: str
    values: str
    default: str
    description: str


def keys_of(settings: type[Settings], prefix: str = "") -> Iterator[Key]:
    """Yield the keys of a section, each followed by those of a section nested in it."""
    for name, field in settings.model_fields.items():
        path = prefix + (field.alias or name)
        values = _describe_type(field.annotation, field.metadata)
        yield Key(code(path), values, _describe_default(field), _description(settings, name))
        # A choice between several classes gets tables of its own.
        if len(nested := settings_in(field.annotation)) == 1:
            separator = ".<name>." if get_origin(field.annotation) is dict else "."
            yield from keys_of(nested[0], path + separator)


def settings_in(annotation: Any) -> list[type[Settings]]:
    """Return the `Settings` classes that a type mentions, at any depth."""
    if isinstance(annotation, TypeAliasType):
        return settings_in(annotation.__value__)
    if isinstance(annotation, type) and issubclass(annotation, Settings):
        return [annotation]
    return [settings for argument in get_args(annotation) for settings in settings_in(argument)]


def _describe_type(annotation: Any, constraints: Iterable[Any] = ()) -> str:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if isinstance(annotation, TypeAliasType):
        return _describe_type(annotation.__value__, constraints)
    if origin is Annotated:
        return _describe_type(arguments[0], [*constraints, *arguments[1:]])
    if origin is Literal:
        return " or ".join(map(code, arguments))
    if origin is Union:
        options = (_describe_type(option) for option in arguments if option is not NoneType)
        return ", or ".join(dict.fromkeys(options))
    if origin is list:
        return f"list of {_plural(_describe_type(arguments[0]))}"
    if origin is tuple:
        return f"list of {len(arguments)} {_plural(_describe_type(arguments[0]))}"
    if origin is dict:
        return f"mapping from {_describe_type(arguments[0])} to {_describe_type(arguments[1])}"
    if annotation is NoneType:
        return "not allowed"
    if settings_in(annotation):
        return "section"
    return f"{TYPE_NAMES[annotation]} {' and '.join(_bounds(constraints))}".strip()


def _plural(description: str) -> str:
    for noun in ("text", "number", "section"):
        description = description.replace(noun, f"{noun}s")
    return description


def _bounds(constraints: Iterable[Any]) -> Iterator[str]:
    for constraint in constraints:
        if isinstance(constraint, FieldInfo):
            yield from _bounds(constraint.metadata)
        for attribute, sign in BOUNDS.items():
            if (bound := getattr(constraint, attribute, None)) is not None:
                yield f"{sign} {bound:,}"


def _describe_default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    default = field.get_default(call_default_factory=True)
    if default is None or default == "" or isinstance(default, Settings):
        return ""
    if isinstance(default, float):
        # Python would print 0.00005 as 5e-05.
        return code(f"{default:.12f}".rstrip("0").removesuffix("."))
    return code(default if isinstance(default, str) else json.dumps(default))


def _description(settings: type[Settings], name: str) -> str:
    """Return the field's docstring from the nearest class that gives it one."""
    for ancestor in settings.__mro__:
        if issubclass(ancestor, Settings) and name in _attribute_docstrings(ancestor):
            return _attribute_docstrings(ancestor)[name]
    return ""


@cache
def _attribute_docstrings(settings: type[Settings]) -> dict[str, str]:
    """Return the string below each field in the class's source. Python does not keep these."""
    (definition,) = ast.parse(dedent(inspect.getsource(settings))).body
    docstrings = {}
    for statements in pairwise(definition.body):
        match statements:
            case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(docstring))):
                docstrings[name] = docstring
    return docstrings
