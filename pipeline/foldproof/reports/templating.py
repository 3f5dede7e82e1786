"""Render the Jinja templates, escaping values so that a sample's name is never read as markup."""

from collections.abc import Callable, Mapping
from typing import Any

import jinja2

from foldproof.utils.text import escape_markdown

_FOLDERS = ("templates", "review")


def render(
    template: str, filters: Mapping[str, Callable[..., Any]] | None = None, /, **values: Any
) -> str:
    """Fill in a template. Values are escaped for Markdown in a .md one, else for HTML."""
    is_markdown = template.endswith(".md.jinja")
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader(
            [jinja2.PackageLoader("foldproof.reports", folder) for folder in _FOLDERS]
        ),
        undefined=jinja2.StrictUndefined,
        autoescape=not is_markdown,
        finalize=escape_markdown if is_markdown else None,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(filters or {})
    return environment.get_template(template).render(**values)
