"""The columns of a table of links, the kinds of link, and how a transform is written."""

import numpy as np
import pandas as pd

LINK_COLUMNS = ["a", "b", "kind", "score", "transform"]
# Samples that these kinds join may stand in for each other. The other kinds are `overlap`, `view`
# and `sequence`, whose samples differ and only have to stay in one part.
COPY_KINDS = ("exact", "near")
# Links that are inferred from order and appearance score up to this, so below any certain one.
MAX_INFERRED_SCORE = 0.75
# An alignment is no more precise than this, and further digits would differ between CPUs.
_TRANSFORM_DECIMALS = 2


def aligned_links(
    ids: np.ndarray, pairs: np.ndarray, scores: np.ndarray, transforms: np.ndarray
) -> pd.DataFrame:
    """Return links without their `kind`, each with the earlier of its two `ids` as `a`.

    `pairs` is [links, 2] positions in `ids`. Each transform maps the first image to the second.
    """
    is_reversed = pairs[:, 0] > pairs[:, 1]
    transforms = np.where(is_reversed[:, None, None], np.linalg.inv(transforms), transforms)
    first, second = np.sort(pairs).T
    cells = [format_transform(transform / transform[2, 2]) for transform in transforms]
    return pd.DataFrame(
        {"a": ids[first], "b": ids[second], "score": scores.round(2), "transform": cells}
    )


def format_transform(matrix: np.ndarray) -> str:
    """Write a 3 × 3 matrix for the column `transform`.

    The matrix maps a point (x, y, 1) of image `a` to image `b`. In each, x and y run from 0 to 1.

    >>> format_transform(np.array([[1.001, -0.001, -0.5], [0, 1, 0], [0, 0, 1]]))
    '1 0 -0.5 0 1 0 0 0 1'
    """
    return " ".join(f"{value:zg}" for value in matrix.round(_TRANSFORM_DECIMALS).ravel())


def parse_transform(text: str) -> np.ndarray | None:
    """Return the 3 × 3 matrix in a cell of the column `transform`, or None if it has none."""
    numbers = np.array(text.split(), dtype=float)
    return numbers.reshape(3, 3) if len(numbers) == 9 else None


def format_moments(seconds_a: float, seconds_b: float) -> str:
    """Write, for the column `transform`, a time in each of two videos at which they agree."""
    return f"{seconds_a:.2f} {seconds_b:.2f}"


def parse_moments(text: str) -> tuple[int, int] | tuple[None, None]:
    """Return the two times in a cell of the column `transform`, in milliseconds, if it has them.

    >>> parse_moments(format_moments(12.5, 0))
    (12500, 0)
    """
    match text.split():
        case [a, b]:
            return round(1000 * float(a)), round(1000 * float(b))
    return None, None
