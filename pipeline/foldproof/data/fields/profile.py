"""Measure how the values of one field look, and how they repeat."""

import math
import re
from collections import Counter
from collections.abc import Callable
from functools import cached_property

import numpy as np
import pandas as pd

from foldproof.data.layouts.path_fields import DATE

_INTEGER = re.compile(r"-?\d{1,18}(?:\.0*)?")
_PADDED = re.compile(r"0\d+")
_NUMBER = r"[-+<>~]?\s*(?:\d+(?:[.,]\d*)?|\.\d+)(?:e[-+]?\d+)?"
_UNIT = r"%|[cmµu]?m|[km]?g|m?l|m?s|k?hz|px|dpi|y|yrs?|years?|months?|days?|deg|[kmg]b"
# A number with a fraction or a unit, a range such as 20-29, or a size such as 640x480.
_MEASUREMENT = re.compile(rf"[$€£]?{_NUMBER}\s*(?:{_UNIT}|\+)?|{_NUMBER}\s*[x×]\s*{_NUMBER}", re.I)
_RANGE = re.compile(r"[\[(]?(\d+)\s*(?:-|–|to)\s*(\d+)[\])]?")
_TIME = re.compile(
    rf"(?:.*\D)?{DATE}\D*(?:\d\d?:\d\d.*)?|(?:19\d|20[0-2])\d(?:[-_./][01]?\d)?|\d\d?:\d\d.*"
    r"|\d\d?[-./]\d\d?[-./](?:\d\d){1,2}(?:\s.*)?|\d\d?[- ][a-z]{3,9}[- ]\d{2,4}",
    re.IGNORECASE,
)
_MONTH, _DAY, _YEAR = r"(?P<month>0[1-9]|1[0-2])", r"(?:[0-2]\d|3[01])", r"(?P<year>(?:20)?\d\d)"
_SHORT_DATES = [
    re.compile(rf"(?<!\d){'[-_.]?'.join(order)}$")
    for order in ((_YEAR, _MONTH, _DAY), (_DAY, _MONTH, _YEAR), (_MONTH, _DAY, _YEAR))
]
_DIGIT = re.compile(r"\d")
_DIGITS, _LETTERS = re.compile(r"\d+"), re.compile(r"[^\W\d_]+")
# Chinese, Japanese and Thai put no spaces between their words.
_UNSPACED = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u4e00-\u9fff]")
_BLANKS = ("", "nan", "NaN", "null", "NULL", "None", "N/A", "n/a", "?")
# How many of the distinct values are looked at to see what kind they are.
_VALUES_TO_PROBE = 300
# This share of them must be of a kind. The others may say "unknown".
_MOST = 0.9
# Samples that share an id agree on another field in at least this share of their pairs.
_AGREEMENT = 0.95
_SIGNIFICANCE = 0.001


class FieldProfile:
    """The values of one field. Samples with the same value form a set."""

    def __init__(self, values: pd.Series) -> None:
        self.values = values.mask(values.isin(_BLANKS), "")
        # Each sample's set, or -1 if it has no value.
        self.codes, distinct = pd.factorize(self.values.to_numpy(object, na_value=""))
        self.distinct: list[str] = distinct.tolist()
        if "" in self.distinct:
            blank = self.distinct.index("")
            del self.distinct[blank]
            self.codes = np.where(self.codes == blank, -1, self.codes - (self.codes > blank))
        self.is_present = self.codes >= 0
        self.sizes = np.bincount(self.codes[self.is_present], minlength=len(self.distinct))
        self.n_samples = int(self.sizes.sum())
        self.n_sets = len(self.distinct)

    @property
    def repeats(self) -> bool:
        return self.n_sets < self.n_samples

    @property
    def repeated_share(self) -> float:
        """The share of the samples whose value another sample has too."""
        return float(self.sizes[self.sizes > 1].sum() / max(1, self.n_samples))

    @cached_property
    def is_uniform(self) -> bool:
        """Whether its values have one form, such as a letter, a dash and digits."""
        forms = Counter(map(form_of, self._probe))
        return max(forms.values(), default=0) >= 0.8 * forms.total()

    @cached_property
    def typical_size(self) -> int:
        """The size of the median sample's set."""
        sizes = np.sort(self.sizes)
        return int(sizes[np.searchsorted(sizes.cumsum(), self.n_samples / 2)])

    @property
    def spread(self) -> float:
        """How many sets of the typical size the samples would fill."""
        return self.n_samples / self.typical_size

    @cached_property
    def integers(self) -> np.ndarray | None:
        """The whole number of each set, if nearly all sets have one. The others get the lowest."""
        if not self._mostly(_INTEGER.fullmatch):
            return None
        numbers = [
            int(value.partition(".")[0]) if _INTEGER.fullmatch(value) else None
            for value in self.distinct
        ]
        lowest = min(number for number in numbers if number is not None)
        return np.array([lowest if number is None else number for number in numbers])

    @cached_property
    def is_padded(self) -> bool:
        """Whether its numbers have leading zeros, which no measurement has."""
        return self.integers is not None and any(map(_PADDED.fullmatch, self.distinct))

    @cached_property
    def is_time(self) -> bool:
        # Ids from 1990 to 2005 are possible, but then some of the others are no years.
        return self._mostly(_TIME.fullmatch, share=0.98) or self._are_short_dates()

    def _are_short_dates(self) -> bool:
        """Say whether all values end in digits such as 210304, in several months of a few years."""
        for pattern in _SHORT_DATES:
            matches = [pattern.search(value) for value in self._probe]
            dates = [match for match in matches if match]
            years, months = ({date[name] for date in dates} for name in ("year", "month"))
            if len(dates) == len(matches) and len(months) > 2 and len(years) < len(months):
                return True
        return False

    @cached_property
    def is_measurement(self) -> bool:
        """Whether its values are numbers with fractions or units, or ranges of equal width."""
        if self.integers is not None:
            return False
        ranges = [_RANGE.fullmatch(value) for value in self._probe]
        widths = {int(match[2]) - int(match[1]) for match in ranges if match}
        are_bins = len(widths) <= 3 and 2 * sum(map(bool, ranges)) > len(ranges)
        return are_bins or self._mostly(_MEASUREMENT.fullmatch)

    @cached_property
    def is_code(self) -> bool:
        """Whether its values are short and hold digits, as P017 does."""
        return self._mostly(lambda value: _DIGIT.search(value) and value.count(" ") < 3, share=0.6)

    @cached_property
    def words_per_value(self) -> float:
        counts = [value.count(" ") + 1 + len(_UNSPACED.findall(value)) / 2 for value in self._probe]
        return float(np.mean(counts or [0]))

    @property
    def _probe(self) -> list[str]:
        return self.distinct[:: len(self.distinct) // _VALUES_TO_PROBE + 1]

    def _mostly(self, test: Callable[[str], object], share: float = _MOST) -> bool:
        probe = self._probe
        return bool(probe) and sum(1 for value in probe if test(value)) >= share * len(probe)

    def determines(self, other: FieldProfile) -> bool:
        """Say whether every sample with a value here has one in `other`, the same within a set."""
        if not other.is_present[self.is_present].all():
            return False
        return len(self._joint_sizes(other)) == self.n_sets

    def is_same_as(self, other: FieldProfile) -> bool:
        """Say whether the two fields form the same sets."""
        same_counts = self.n_sets == other.n_sets and self.n_samples == other.n_samples
        return same_counts and self.determines(other)

    def agrees_on(self, other: FieldProfile) -> bool:
        """Say whether the samples of a set have one value in `other`, far beyond chance."""
        both = self.is_present & other.is_present
        if not both.any() or 2 * other.n_sets > self.n_sets:
            return False
        sizes = np.bincount(self.codes[both])
        joint_sizes = self._joint_sizes(other)
        chance = float(((np.bincount(other.codes[both]) / both.sum()) ** 2).sum())
        n_comparisons = int(both.sum() - np.count_nonzero(sizes))
        n_agreements = int(both.sum() - len(joint_sizes))
        is_significant = n_agreements * math.log(chance) < math.log(_SIGNIFICANCE)
        pair_share = count_pairs(joint_sizes) / max(1, count_pairs(sizes))
        is_high = min(pair_share, n_agreements / max(1, n_comparisons)) >= _AGREEMENT
        return is_significant and is_high and chance < _MOST

    def restarts_in(self, other: FieldProfile) -> bool:
        """Say whether its numbers begin anew, at their lowest, in most of the sets of `other`."""
        both = self.is_present & other.is_present
        if self.integers is None or not both.any():
            return False
        lowest = pd.Series(self.integers[self.codes[both]]).groupby(other.codes[both]).min()
        return len(lowest) > 1 and bool((lowest <= max(1, lowest.min())).mean() >= 0.75)

    def is_unique_within(self, other: FieldProfile) -> bool:
        """Say whether no two samples share both a value here and one in `other`."""
        return bool((self._joint_sizes(other) == 1).all())

    def _joint_sizes(self, other: FieldProfile) -> np.ndarray:
        both = self.is_present & other.is_present
        joint_codes = self.codes[both].astype(np.int64) * other.n_sets + other.codes[both]
        return np.bincount(pd.factorize(joint_codes)[0])

    def restricted_to(self, keep: np.ndarray) -> FieldProfile:
        """Return the profile in which only the samples of `keep` have a value."""
        return FieldProfile(self.values.where(keep, ""))


def form_of(value: str) -> str:
    """Return a value with "a" for each run of letters, and "0" for each run of digits."""
    return _DIGITS.sub("0", _LETTERS.sub("a", value))


def count_pairs(sizes: np.ndarray) -> int:
    return int((sizes * (sizes - 1)).sum()) // 2
