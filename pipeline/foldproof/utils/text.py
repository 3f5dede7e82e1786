"""Format and escape text for the messages, reports and file names that users read."""

import difflib
import re
from collections.abc import Iterable

# Markdown's special characters. An underscore inside a word is none.
_MARKUP = re.compile(r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])")
# What some file system forbids, a dot or a slash that starts a name, and a final slash.
_UNSAFE_IN_PATHS = re.compile(r'[%\\:*?"<>|\x00-\x1f]|(?<![^/])[./]|/$')


def format_count(number: int, noun: str, plural: str = "") -> str:
    """Return a number with its noun, such as "1 image" or "1,200 images"."""
    if number != 1:
        noun = plural or f"{noun}s"
    return f"{number:,} {noun}"


def format_list(items: Iterable[object], limit: int = 5, separator: str = ", ") -> str:
    """Join the first `limit` items and count the others, as in "a, b and 3 more"."""
    names = [str(item) for item in items]
    remainder = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return separator.join(names[:limit]) + remainder


def suggest_name(name: str, known: Iterable[str]) -> str:
    """Return a sentence that leads from a mistyped name to a valid one."""
    choices = sorted(known)
    if nearest := difflib.get_close_matches(name, choices, n=1):
        return f"Did you mean '{nearest[0]}'?"
    return f"Choose from: {format_list(choices, 20)}." if choices else "There are none yet."


def safe_path(text: str) -> str:
    """Percent-encode `text` into a unique relative path that cannot leave its folder."""
    return _UNSAFE_IN_PATHS.sub(lambda match: f"%{ord(match[0]):02X}", text)


def safe_name(text: str) -> str:
    """Percent-encode `text` into a unique file name, without any slash."""
    return safe_path(text).replace("/", "%2F")


def escape_markdown(value: object) -> str:
    """Return `value` as one line that Markdown shows literally."""
    one_line = " ".join(str(value).split())
    return _MARKUP.sub(r"\\\g<0>", one_line)
