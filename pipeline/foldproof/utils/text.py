"""Small pieces of the messages and file names that users read."""

import difflib
import re
from collections.abc import Iterable

_MARKUP = re.compile(r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])")
_UNSAFE_IN_PATHS = re.compile(r'[%\\:*?"<>|\x00-\x1f]|(?<![^/])[./]|/$')


def format_count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def format_list(items: Iterable[object], limit: int = 5, separator: str = ", ") -> str:
    names = [str(item) for item in items]
    rest = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return separator.join(names[:limit]) + rest


def safe_path(text: str) -> str:
    """A relative path that cannot leave its folder, and that no other text gives."""
    return _UNSAFE_IN_PATHS.sub(lambda found: f"%{ord(found[0]):02X}", text)


def suggest_name(name: str, known: Iterable[str]) -> str:
    """One sentence that leads from a mistyped name to a valid one."""
    choices = sorted(known)
    if nearest := difflib.get_close_matches(name, choices, n=1):
        return f"Did you mean '{nearest[0]}'?"
    return f"Choose from: {format_list(choices, 20)}." if choices else "There are none yet."


def safe_name(text: str) -> str:
    return safe_path(text).replace("/", "%2F")


def escape_markdown(value: object) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(str(value).split()))
