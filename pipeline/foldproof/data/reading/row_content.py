"""Choose the columns that make up a row's sample: one of text, or those of numbers and kinds."""

from pathlib import Path

import pandas as pd

from foldproof.data.fields.coincidence import expect_coincidences
from foldproof.data.fields.hints import Hint, hint_of, suggests_parts
from foldproof.data.fields.judge import MANY_SETS
from foldproof.data.fields.profile import FieldProfile
from foldproof.data.fields.undeclared import SAME_AS_ANOTHER, FieldRole, KnownRoles, judge_fields
from foldproof.data.layouts.roles import FIELD
from foldproof.data.names import name_key
from foldproof.data.readers.ids import without_suffix
from foldproof.data.readers.tables import SYNONYMS, column_key, first_column
from foldproof.data.reading.description import Yaml
from foldproof.data.reading.part_fields import MAX_PARTS
from foldproof.utils.errors import InputError
from foldproof.utils.text import format_list

# Cells with this many words are the sample, even beside columns of numbers.
_SENTENCE_WORDS = 6
MAX_KINDS = 50
_DISTINCT_SHARE = 0.5
_NUMBER_OR_BLANK = r"(?i)[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d+)?|n/?a|nan|null|none|"


def choose_text(cells: pd.DataFrame, label: str | None) -> str | None:
    """Return the column of text that is the sample, or None if the rows are numbers."""
    if usual := first_column(SYNONYMS["text"], cells):
        return usual
    numeric = [name for name in cells if _is_numeric(cells[name][:200])]
    words = cells.drop(columns=[*numeric, column_key(label or "")], errors="ignore")
    profiles = {name: FieldProfile(values) for name, values in words.items()}
    varied = [
        name
        for name, field in profiles.items()
        if 3 * field.n_sets > len(cells) and not field.is_time
    ]
    sentences = [name for name in varied if profiles[name].words_per_value >= _SENTENCE_WORDS]
    if not sentences and len(numeric) > 2:
        return None
    # Single words, such as molecules, are text too, unless they are ids or the names of files.
    strings = [
        name
        for name in varied
        if name not in (*SYNONYMS["id"], *SYNONYMS["path"])
        and hint_of(name) not in (Hint.PERSON, Hint.THING)
        and without_suffix(profiles[name].distinct[0]) == profiles[name].distinct[0]
        and (profiles[name].words_per_value > 1.5 or len(numeric) < 2)
    ]
    return max(
        sentences or strings, key=lambda name: _distinct_length(profiles[name]), default=None
    )


def _distinct_length(field: FieldProfile) -> tuple[float, int]:
    return round(field.n_sets / len(field.values), 1), sum(map(len, field.distinct))


def _is_numeric(values: pd.Series) -> bool:
    distinct = pd.Series(values.unique(), dtype=object)
    return bool(distinct.str.fullmatch(_NUMBER_OR_BLANK).all() and (distinct != "").any())


def choose_values(
    candidates: pd.DataFrame, all_cells: pd.DataFrame, source: Yaml, origins: pd.Series, path: Path
) -> Yaml:
    """Return the source's `values` and `categories`. An id or a column with a role is neither."""
    used = FIELD.findall(str([source[key] for key in ("class", "domain", "group")]))
    cells = candidates.drop(columns=used, errors="ignore")
    label = next(iter(FIELD.findall(source["class"])), None)
    known = KnownRoles(all_cells[label] if label else pd.Series("", cells.index), (), (), origins)
    roles = judge_fields(
        cells, None, known, dict.fromkeys(source.get("not_group", ()), "attribute")
    )
    apart = {
        field.name
        for field in roles
        if field.role in ("group", "unknown", "time") or field.reason == SAME_AS_ANOTHER
    }
    apart |= {
        name
        for name in cells
        if name in SYNONYMS["id"]
        or _numbers_the_rows(name, cells[name], origins)
        or (suggests_parts(name) and cells[name].nunique() <= MAX_PARTS)
    }
    usable = [name for name in cells if name not in apart]
    values = [name for name in usable if _is_numeric(cells[name])]
    kinds = {
        name: sorted({name_key(kind): kind for kind in cells[name].unique() if kind}.values())
        for name in usable
        if name not in values and cells[name].nunique() <= min(MAX_KINDS, len(cells) / 2)
    }
    if not values:
        raise InputError(
            f"{path}: expected a column of text, of numbers, or of files that are there, found "
            f"{format_list(all_cells, 8)}. Name a column of files with --path, or one of text with "
            "--set columns.text=COLUMN."
        )
    content = {"values": values, "categories": kinds}
    particulars = [
        *FIELD.findall(str(source["group"])),
        *(field.name for field in roles if _is_particular(field, origins)),
    ]
    particulars = [name for name in particulars if name in candidates and name not in values]
    if particulars and expect_coincidences(cells[[*values, *kinds]]):
        content["particulars"] = particulars
    return {key: value for key, value in content.items() if value}


def _is_particular(field: FieldRole, origins: pd.Series) -> bool:
    """Say whether a column is a time, a patient, or a name that a copy of the row would keep."""
    if field.role in ("time", "group"):
        return not _numbers_the_rows(field.name, field.values, origins)
    profile = FieldProfile(field.values)
    return profile.integers is None and profile.n_sets > _DISTINCT_SHARE * len(field.values)


def _numbers_the_rows(name: str, values: pd.Series, origins: pd.Series) -> bool:
    """Say whether a column is an index: whole numbers, each once in its table, with few gaps."""
    field = FieldProfile(values)
    numbers = field.integers
    if (
        numbers is None
        or field.n_sets < MANY_SETS
        or not field.is_unique_within(FieldProfile(origins))
    ):
        return False
    return hint_of(name) is Hint.THING or int(numbers.max() - numbers.min()) < 2 * len(values)
