"""Tell whole numbers that name things, such as record numbers, from those that measure them."""

import numpy as np

from foldproof.data.fields.profile import FieldProfile

# The lowest and highest values of the usual scales, clocks and calendars.
_SCALES = {(low, high) for low in (0, 1) for high in (9, 10, 11, 12, 23, 24, 31, 52, 53, 59, 255)}
_MIN_SETS = 8


def look_like_ids(field: FieldProfile) -> str:
    """Return the reason why a field's whole numbers look like ids, or ""."""
    numbers = field.integers
    if numbers is None or field.n_sets < _MIN_SETS or field.spread < _MIN_SETS / 2:
        return ""
    if _enumerate(numbers, field):
        return "its numbers run from the first to the last, about equally often"
    if _repeat_beyond_chance(numbers, field.sizes):
        return "its numbers repeat far more often than a measurement's would"
    if _stand_together(field):
        return "samples with the same number follow one another"
    return ""


def _enumerate(numbers: np.ndarray, field: FieldProfile) -> bool:
    """Say whether the numbers count things off. Counts of things thin out as they rise."""
    low, high = int(numbers.min()), int(numbers.max())
    starts_a_series = low >= 0 and (low == 0 or low % 100 == 1 or low >= 1000)
    is_dense = len(numbers) >= 0.7 * (high - low + 1)
    quarters = np.histogram(numbers, 4, weights=field.sizes)[0] / field.n_samples
    is_even = quarters.min() > 0.12
    return starts_a_series and is_dense and bool(is_even) and (low, high) not in _SCALES


def _repeat_beyond_chance(numbers: np.ndarray, sizes: np.ndarray) -> bool:
    """Compare equal pairs with pairs that are one apart. A measurement has as many of each."""
    are_round = np.gcd.reduce(numbers) > 1 or sizes[numbers % 5 == 0].sum() > 0.45 * sizes.sum()
    # Sums of money favour the hundreds.
    are_round |= sizes[numbers % 100 == 0].sum() > max(0.1 * sizes.sum(), 3 * sizes.max() / 2)
    if are_round or np.median(numbers) < 200:
        return False
    order = np.argsort(numbers)
    counts = sizes[order].astype(float)
    neighbours = (counts[1:] * counts[:-1])[np.diff(numbers[order]) == 1].sum()
    # The largest set may be a placeholder.
    others = np.delete(counts, counts.argmax())
    is_common = others[others > 1].sum() > 0.2 * others.sum()
    return bool(is_common and (others * (others - 1)).sum() > 4 * neighbours + 10)


def _stand_together(field: FieldProfile) -> bool:
    codes = field.codes[field.is_present]
    n_continued = int((codes[1:] == codes[:-1]).sum())
    n_repeats = field.n_samples - field.n_sets
    # Each part's table may have a stretch of its own.
    return n_continued >= max(_MIN_SETS, 0.9 * (n_repeats - field.n_sets), 0.4 * n_repeats)


def are_counted_off(numbers: np.ndarray, repeated: np.ndarray) -> bool:
    """Say whether most of the `repeated` numbers have a close neighbour among all `numbers`."""
    has_neighbour = np.zeros(len(repeated), bool)
    for step in (-3, -2, -1, 1, 2, 3):
        has_neighbour |= np.isin(repeated + step, numbers)
    return bool((has_neighbour | (repeated < 100)).mean() > 0.5)
