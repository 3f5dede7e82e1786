"""Decide when two spellings are one name, and make file names that any tool accepts."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from foldproof.data.readers.ids import as_typed_plainly, without_suffix
from foldproof.utils.hashing import hash_value
from foldproof.utils.text import safe_name

_SEPARATOR_BETWEEN_DIGITS = re.compile(r"(?<=\d)[\s_-]+(?=\d)")
_INNER_SEPARATOR = re.compile(r"(?<=\w)[\s_-]+(?=\w)")
_WHOLE_NUMBER = re.compile(r"(-?\d+)[.,]0+")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(?:[,']\d{3})+")
_LEADING_ZEROS = re.compile(r"(?<!\d)0+(?=\d)")
# A longer file name keeps only its end, which is where ids usually differ.
_MAX_NAME_LENGTH = 100
_HASH_DIGITS = 8
# Numbers are padded to this width, so that they sort by value.
_NUMBER_WIDTH = 20


def name_key(name: str) -> str:
    """Return a key that is equal for names that differ only in case, separators or typing.

    >>> name_key("Alarm_Clock") == name_key("alarm clock") == name_key("AlarmClock")
    True
    >>> name_key("1-12") == name_key("11-2") or name_key("A-") == name_key("A")
    False
    """
    folded = as_typed_plainly(name).strip().casefold()
    # A separator between digits leaves a marker, so that two numbers do not merge.
    marked = _SEPARATOR_BETWEEN_DIGITS.sub("\0", folded)
    return _INNER_SEPARATOR.sub("", marked)


def id_key(name: str) -> str:
    """Return a key that is equal for the ways in which people and spreadsheets write one id.

    >>> id_key("Ｐ12.") == id_key("p 12"), id_key("3.0") == id_key("3"), id_key("03") == id_key("3")
    (True, True, False)
    """  # noqa: RUF002 - the example has a full-width letter
    plain = as_typed_plainly(name)
    plain = plain.strip().lstrip("'").rstrip(".,;。") or plain
    if number := _WHOLE_NUMBER.fullmatch(plain):
        plain = number[1]
    elif _THOUSANDS.fullmatch(plain):
        plain = re.sub(r"\D", "", plain)
    return name_key(plain)


def without_leading_zeros(name: str) -> str:
    return _LEADING_ZEROS.sub("", name)


def usual_spellings(names: Iterable[str], key: Callable[[str], str] = name_key) -> dict[str, str]:
    """Map each spelling to the most frequent one with the same `key`."""
    counts = Counter(names)
    spelling_by_key: dict[str, str] = {}
    for name in sorted(counts, key=lambda name: (-counts[name], name)):
        spelling_by_key.setdefault(key(name), name)
    return {name: spelling_by_key[key(name)] for name in counts}


def plain_file_names(ids: Sequence[str]) -> dict[str, str]:
    """Return a distinct file name of letters, digits and dashes for each id.

    >>> plain_file_names(["Ground Truth/1.png", "2"])
    {'Ground Truth/1.png': 'Ground-Truth-1', '2': '2'}
    """
    name_by_id = {}
    for sample_id in ids:
        name = re.sub(r"[^A-Za-z0-9]+", "-", without_suffix(sample_id)).strip("-")
        name_by_id[sample_id] = name[-_MAX_NAME_LENGTH:]
    # Some file systems ignore case.
    counts = Counter(name.lower() for name in name_by_id.values())
    for sample_id, name in name_by_id.items():
        if not name or counts[name.lower()] > 1:
            name_by_id[sample_id] = f"{name or 'id'}-{hash_value(sample_id)[:_HASH_DIGITS]}"
    return name_by_id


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
    n_digits = len(str(len(plain) - 1))
    return [f"{class_id:0{n_digits}}_{name}" for class_id, name in enumerate(plain)]


def natural_key(name: str) -> str:
    """Return a sort key that puts frame 9 before frame 10."""
    return re.sub(r"\d+", lambda number: number[0].zfill(_NUMBER_WIDTH), name)
