"""When two spellings are one name, and names that any tool accepts."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from foldproof.data.readers.ids import normalize_unicode, without_suffix
from foldproof.utils.hashing import hash_value
from foldproof.utils.text import safe_name

_BETWEEN_DIGITS = re.compile(r"(?<=\d)[\s_-]+(?=\d)")
_INNER_SEPARATOR = re.compile(r"(?<=\w)[\s_-]+(?=\w)")


def name_key(name: str) -> str:
    """Equal for names that differ only in case or separators.

    >>> name_key("Alarm_Clock") == name_key("alarm clock") == name_key("AlarmClock")
    True
    >>> name_key("1-12") == name_key("11-2") or name_key("A-") == name_key("A")
    False
    """
    folded = normalize_unicode(name).strip().casefold()
    return _INNER_SEPARATOR.sub("", _BETWEEN_DIGITS.sub("\0", folded))


def usual_spellings(names: Iterable[str]) -> dict[str, str]:
    """Map each spelling to the most frequent one with the same key."""
    counts = Counter(names)
    usual: dict[str, str] = {}
    for name in sorted(counts, key=lambda name: (-counts[name], name)):
        usual.setdefault(name_key(name), name)
    return {name: usual[name_key(name)] for name in counts}


def plain_names(ids: Sequence[str]) -> dict[str, str]:
    """A distinct file name of letters, digits and dashes for each id.

    >>> plain_names(["Ground Truth/1.png", "2"])
    {'Ground Truth/1.png': 'Ground-Truth-1', '2': '2'}
    """
    plain = {
        id_: re.sub(r"[^A-Za-z0-9]+", "-", without_suffix(id_)).strip("-")[-100:] for id_ in ids
    }
    uses = Counter(name.lower() for name in plain.values())
    return {
        id_: name if name and uses[name.lower()] == 1 else f"{name or 'id'}-{hash_value(id_)[:8]}"
        for id_, name in plain.items()
    }


def ordered_folder_names(classes: Sequence[str]) -> list[str]:
    """Name a folder for each class so that sorting them, as ImageFolder does, keeps their ids.

    >>> ordered_folder_names(["cat", "dog"]), ordered_folder_names(["9", "10"])
    (['cat', 'dog'], ['09', '10'])
    >>> ordered_folder_names(["normal", "abnormal"])
    ['0_normal', '1_abnormal']
    """
    plain = [safe_name(name) for name in classes]
    width = max(map(len, plain), default=0)
    padded = [name.zfill(width) if name.isdecimal() else name for name in plain]
    for names in (plain, padded):
        if names == sorted(set(names)):
            return names
    digits = len(str(len(plain) - 1))
    return [f"{number:0{digits}}_{name}" for number, name in enumerate(plain)]


def natural_key(name: str) -> str:
    """Sorts frame 9 before frame 10."""
    return re.sub(r"\d+", lambda number: number[0].zfill(20), name)
