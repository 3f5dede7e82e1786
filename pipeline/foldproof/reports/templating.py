"""Filling a template so that a name is never read as markup."""

from collections.abc import Callable, Mapping
from typing import Any

import jinja2

from foldproof.utils.text import escape_markdown


def render(name: str, filters: Mapping[str, Callable[..., Any]] = {}, /, **values: Any) -> str:
    is_markdown = name.endswith(".md.jinja")
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("foldproof.reports"),
        undefined=jinja2.StrictUndefined,
        autoescape=not is_markdown,
        finalize=escape_markdown if is_markdown else None,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(filters)
    return environment.get_template(name).render(**values)
