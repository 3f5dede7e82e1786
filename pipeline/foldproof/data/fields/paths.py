"""Judge the folders and the pieces of file names. A name goes from the general to the particular,
so a number at its end counts the samples, and one before that may name a patient.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain
from string import ascii_lowercase

import numpy as np
import pandas as pd

from foldproof.data.fields.hints import Hint, hint_of, part_named, suggests_view
from foldproof.data.fields.judge import (
    COUNTER,
    FEW_SETS,
    KIND,
    MANY_SETS,
    Context,
    Judgement,
    judge_field,
)
from foldproof.data.fields.numbers import are_counted_off
from foldproof.data.fields.profile import FieldProfile, form_of
from foldproof.data.layouts.path_fields import (
    DATE,
    HASH_OR_DATE,
    ORIGINAL,
    STEM,
    PathReader,
    name_fields,
    pieces_of,
)
from foldproof.data.names import name_key, natural_key

_LAST_NUMBER = re.compile(r"(?<![^\W_])[^\W\d_]*(\d{1,18})[a-z]?(?:\W*|[\W_]\D*)$")
# A word must occur in this share of the paths for the number after it to be a field.
_MIN_SHARE = 0.02
_MIN_SAMPLES = 4
_DAYS = 31
_NAMES_TO_PROBE = 50
# A form of name is a system if this share of the files have it. Any run of words counts as one.
_USUAL_FORM = 0.05
_WORDS = re.compile(r"a(?:[-_ ]a)+")


def tabulate_paths(paths: Sequence[str], reader: PathReader) -> pd.DataFrame:
    """Return a column for each field that enough of the paths have, outer folders first."""
    names_in_order = tuple(path.rpartition("/")[2] for path in paths)
    rows = [
        own | reader.folder_fields(path)
        for own, path in zip(_fields_of_names(names_in_order), paths, strict=True)
    ]
    counts = Counter(chain.from_iterable(rows))
    names = [
        name
        for name, count in counts.items()
        if count >= max(_MIN_SAMPLES, _MIN_SHARE * len(rows)) or _is_always_kept(name)
    ]
    folders = sorted((name for name in names if name.startswith("folder")), key=natural_key)
    others = sorted(set(names) - set(folders), key=_reading_order)
    columns = {name: [row.get(name, "") for row in rows] for name in (*folders[::-1], *others)}
    return pd.DataFrame(columns, index=range(len(rows)), dtype=object)


# The reader and then the labelling ask for the same names.
@lru_cache(maxsize=1)
def _fields_of_names(names: tuple[str, ...]) -> list[dict[str, str]]:
    return list(map(name_fields, names))


def _is_always_kept(name: str) -> bool:
    is_person = name.endswith("#") and hint_of(name) is Hint.PERSON
    return is_person or name in (STEM, ORIGINAL) or re.fullmatch(r"folder\d+", name) is not None


def _reading_order(name: str) -> tuple[int, int, str]:
    """Put the starts of names before lone pieces and numbers, and short starts first."""
    if start := re.fullmatch(r"piece(?:1|1_(\d+))", name):
        return 0, int(start[1] or 1), name
    return 1, name == STEM, natural_key(name)


class NameJudge:
    """Judges the fields of the paths, each with an eye on its place in the path."""

    def __init__(self, fields: pd.DataFrame, labels: pd.Series, folders: pd.Series) -> None:
        self._folders = FieldProfile(folders)
        self._fields = fields
        self._class_keys = {name_key(label) for label in labels.unique()}
        self._labels = labels
        # Names that were typed or scraped have every form, and share their first words by chance.
        forms = pd.Series(
            [
                _WORDS.sub("a", form_of(HASH_OR_DATE.sub("#", stem)))
                for stem in fields[STEM].tolist()
            ]
        )
        self._is_systematic = (
            forms.map(forms.value_counts()) >= _USUAL_FORM * len(forms)
        ).to_numpy()
        self._cores = self._strip_known_words(fields[STEM].tolist(), labels.tolist())

    def hint(self, name: str, field: FieldProfile) -> Hint:
        """Return the hint in the word before a number, or in a word that all values have."""
        if name.endswith("#"):
            # In person/person_12.jpg the word is the class.
            is_class = name_key(name[:-1]) in self._class_keys
            return Hint.NONE if is_class or self._is_initial(name[:-1]) else hint_of(name)
        leading_words = {
            tuple(pieces_of(value)[-2:-1]) for value in field.distinct[:_NAMES_TO_PROBE]
        }
        if len(leading_words) == 1 and (word := "".join(leading_words.pop())).isalpha():
            return self.hint(f"{word}#", field)
        lone_words = {re.sub(r"\d+$", "", value) for value in field.distinct[:_NAMES_TO_PROBE]}
        if len(lone_words) == 1 and (word := lone_words.pop()).isalpha():
            return self.hint(f"{word}#", field)
        return Hint.NONE

    def _is_initial(self, word: str) -> bool:
        """Say whether names start with this letter, as H01 does, rather than give a coordinate."""
        if len(word) != 1 or {"x#", "y#"} <= set(self._fields):
            return False
        return self._fields[STEM][:_NAMES_TO_PROBE].str.casefold().str.startswith(word).any()

    def judge(self, name: str, field: FieldProfile, hint: Hint, context: Context) -> Judgement:
        if name == ORIGINAL:
            return Judgement("group", "the picture that Roboflow made variants of")
        if name == STEM:
            return self._judge_whole_names(context)
        is_folder = name.startswith("folder") or self._is_from_a_folder(name, field)
        if is_folder and self._is_day_or_month(name, field):
            return Judgement("time", "part of a date")
        if not is_folder and hint is not Hint.PERSON:
            if self._counts_within_classes(field, context):
                return Judgement("ignored", COUNTER)
            continues = self._is_followed(field)
            if not continues.any():
                return self._judge_last_piece(field, context)
            if hint is Hint.NONE:
                field = field.restricted_to(continues & self._is_systematic)
        if not field.repeats and hint is not Hint.PERSON:
            return Judgement("ignored", "different for every sample")
        is_later = hint is Hint.NONE and self._depends_on_earlier_piece(name, field)
        if is_later and not field.agrees_on(context.label):
            return Judgement("ignored", "means something only with what precedes it")
        judgement = judge_field(field, hint, context._replace(origin=None))
        are_few_codes = hint is Hint.NONE and field.is_code and field.n_sets >= FEW_SETS
        is_kind = judgement == KIND and field.integers is None and field.repeated_share > 0.5
        if are_few_codes and is_kind and context.label.n_sets < 2:
            return Judgement("unknown", "a few codes repeat, with no classes to test them on")
        return judgement

    def _is_day_or_month(self, name: str, field: FieldProfile) -> bool:
        """Say whether a level of small numbers lies just inside one of years, as in 2021/03/04."""
        level = re.fullmatch(r"folder(\d+)", name)
        if not level or field.integers is None or field.integers.max() > _DAYS:
            return False
        outer = (self._fields.get(f"folder{int(level[1]) + step}") for step in (1, 2))
        return any(values is not None and FieldProfile(values).is_time for values in outer)

    def _counts_within_classes(self, field: FieldProfile, context: Context) -> bool:
        """Say whether a number beside a date begins anew in every folder, and in every class."""
        return (
            context.label.n_sets > 1
            and re.search(DATE, self._cores[int(np.argmax(field.is_present))]) is not None
            and field.restarts_in(self._folders)
            and field.is_unique_within(self._folders)
            and field.restarts_in(context.label)
            and not field.agrees_on(context.label)
        )

    def _is_from_a_folder(self, name: str, field: FieldProfile) -> bool:
        if not name.endswith("#") or name == "first#":
            return False
        first = int(np.argmax(field.is_present))
        return name[:-1] not in self._fields[STEM].iloc[first].casefold()

    def _strip_known_words(self, stems: list[str], labels: list[str]) -> list[str]:
        """Return each name without a final class or part, or a final piece that all names have."""
        pieces = [pieces_of(stem) for stem in stems]
        while all(len(row) > 1 for row in pieces) and len({row[-1] for row in pieces}) == 1:
            pieces = [row[:-1] for row in pieces]
        endings = {row[-1] for row in pieces if row and row[-1].isalpha()}
        known = {end for end in endings if part_named(end) or name_key(end) in self._class_keys}
        return ["_".join(row[:-1] if row[1:] and row[-1] in known else row) for row in pieces]

    def _is_followed(self, field: FieldProfile) -> np.ndarray:
        """Mark the samples whose value stands before the end of some sample's name."""
        is_inner = np.array(
            [
                bool(value) and not _ends_with(core, value) and not value.startswith(f"{core}_")
                for core, value in zip(self._cores, field.values.tolist(), strict=True)
            ]
        )
        return np.isin(field.codes, field.codes[is_inner]) & field.is_present

    def _depends_on_earlier_piece(self, name: str, field: FieldProfile) -> bool:
        """Say whether a later piece is reused under many starts, as the numbers of slices are."""
        is_later_piece = name.endswith("#") or re.fullmatch(r"piece([2-9])", name)
        if not is_later_piece or name == "first#":
            return False
        for earlier in self._starts_before(field):
            start = FieldProfile(self._fields[earlier].where(field.is_present, ""))
            if start.is_time or (
                start.n_sets >= MANY_SETS and start.repeats and not start.is_same_as(field)
            ):
                return not self._is_shared_across_classes(start, field)
        return False

    def _is_shared_across_classes(self, start: FieldProfile, field: FieldProfile) -> bool:
        """Say whether the start is just the class, under which an id may well recur."""
        return start.is_same_as(FieldProfile(self._labels.where(field.is_present, "")))

    def _starts_before(self, field: FieldProfile) -> Iterator[str]:
        """Yield the starts of names that end before `field` does, judging by one sample."""
        row = self._fields.iloc[int(np.argmax(field.is_present))]
        value = field.distinct[0]
        for name in self._fields:
            if re.fullmatch(r"piece1(_\d+)?", name) and row[name]:
                if _ends_with(row[name], value) or value in pieces_of(row[name])[-1]:
                    return
                yield name

    def _judge_last_piece(self, field: FieldProfile, context: Context) -> Judgement:
        """Judge a final number, which is a counter unless it ties views together, as in left_12."""
        names = FieldProfile(pd.Series(self._cores, dtype=object)).restricted_to(field.is_present)
        is_shared = MANY_SETS <= field.n_sets < 0.75 * names.n_sets
        if is_shared and not any(map(field.determines, context.groups)):
            are_views = all(map(suggests_view, names.distinct[:: names.n_sets // 50 + 1]))
            is_class = field.is_same_as(context.label)
            if (are_views and field.is_code) or (field.agrees_on(context.label) and not is_class):
                return Judgement("unknown", "differently named files end alike")
        return Judgement("ignored", "numbers the samples")

    def _judge_whole_names(self, context: Context) -> Judgement:
        """Judge files of one name in several folders: by a counter, by chance, or of one thing."""
        names = FieldProfile(pd.Series(self._cores, dtype=object))
        if not names.repeats:
            return Judgement("ignored", "different for every sample")
        last_numbers = [_LAST_NUMBER.search(name) for name in names.distinct]
        has_number = np.array([match is not None for match in last_numbers])
        numbers = np.array([int(match[1]) if match else -1 for match in last_numbers])
        is_repeated = names.sizes > 1
        is_common = (
            names.sizes[is_repeated].sum() > names.n_samples / 4 and names.spread >= MANY_SETS
        )
        if not (has_number & is_repeated).any():
            is_id = is_common and not _are_lettered(names.distinct)
        elif are_counted_off(numbers[has_number], numbers[has_number & is_repeated]):
            by_number = FieldProfile(pd.Series(numbers[names.codes].astype(str), dtype=object))
            is_id = is_common and by_number.agrees_on(context.label)
        else:
            is_id = is_common
        if is_id and not any(map(names.determines, context.groups)):
            return Judgement("unknown", "many files in different folders have the same name")
        return Judgement("ignored", COUNTER)


def _are_lettered(names: Sequence[str]) -> bool:
    """Say whether names are counted off by letters, as figa, figb and figc are."""
    positions = [set(letters) for letters in zip(*map(str.casefold, names), strict=False)]
    varying = [letters for letters in positions if len(letters) > 1]
    is_one_length = len(set(map(len, names))) == 1
    return is_one_length and bool(varying) and varying[-1] == set(ascii_lowercase[: len(names)])


def _ends_with(name: str, value: str) -> bool:
    """Say whether `value` is the end of `name`, and not just the last digits of its number."""
    return name.endswith(value) and not (value[0].isdigit() and name[: -len(value)][-1:].isdigit())
