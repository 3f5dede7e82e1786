"""Render the Jinja templates, escaping values so that a sample's name is never read as markup."""

from collections.abc import Callable, Mapping
from typing import Any

import jinja2
from jinja2.bccache import Bucket

from foldproof.utils.text import escape_markdown

_FOLDERS = ("templates", "review")


class _CompiledTemplates(jinja2.BytecodeCache):
    """Keeps compiled templates in memory, since each page has an environment of its own."""

    def __init__(self) -> None:
        self._code: dict[str, bytes] = {}

    def load_bytecode(self, bucket: Bucket) -> None:
        bucket.bytecode_from_string(self._code.get(bucket.key, b""))

    def dump_bytecode(self, bucket: Bucket) -> None:
        self._code[bucket.key] = bucket.bytecode_to_string()


_COMPILED = _CompiledTemplates()


def render(
    template: str, filters: Mapping[str, Callable[..., Any]] | None = None, /, **values: Any
) -> str:
    """Fill in a template. Values are escaped for Markdown in a .md one, else for HTML."""
    is_markdown = template.endswith(".md.jinja")
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader(
            [jinja2.PackageLoader("foldproof.reports", folder) for folder in _FOLDERS]
        ),
        bytecode_cache=_COMPILED,
        undefined=jinja2.StrictUndefined,
        autoescape=not is_markdown,
        finalize=escape_markdown if is_markdown else None,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(filters or {})
    return environment.get_template(template).render(**values)
