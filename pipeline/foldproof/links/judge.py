"""Decide which aligned pairs are links, and of which kind.

Unrelated pictures align too, the more so the more alike a dataset's pictures are: think of faces,
or of shirts on a plain ground. So a pair that is not plainly one picture twice is judged against
the background, which is the other pairs that were aligned in the same dataset.
"""

import cv2
import numpy as np
import pandas as pd

from foldproof.links.groups import chain_sizes, join_sets

# A pair has enough to agree on with this many details, and many corners or, if small, dense ones.
_MANY_DETAILS = 30
_MANY_CORNERS = 18
_DENSE_CORNERS_PER_PIXEL = 0.004
# Tiles of a smooth picture have few corners, but agree as no two drawings do.
_FLAWLESS_CORRELATION = 0.985
# The strip that two tiles share holds fewer details than a whole picture.
_MIN_STRIP_DETAILS = 16
_MIN_STRIP_PIXELS = 1000
_MIN_CORRELATION = 0.45
# Pairs from this score up look alike. Those that pass are edits of one picture if their score is
# high, or views of one object if their layout agrees.
MIN_SCORE = 0.68
_CERTAIN_SCORE = 0.97
# Each threshold moves from the first value to the second, as the background gets more crowded.
_EDIT_SCORES = (0.93, 0.95)
_VIEW_SCORES = (MIN_SCORE, 0.9)
_VIEW_LAYOUTS = (0.6, 0.86)
# If the layout lags further behind the score, only a part agrees, such as a face in another room.
_MAX_LAYOUT_LAGS = (0.15, 0.05)
# Crowding is the number of unrelated look-alikes for each link. They are those that would be no
# view even without a crowd, and those that form longer chains than the views of an object do.
_MAX_LONE_CHAIN = 6
_CROWDING_FOR_SCORES = (0.03, 0.25)
_CROWDING_FOR_LAYOUTS = (0.015, 0.045)
# A dataset without links is taken to be crowded: this many are assumed, beside one look-alike.
_ASSUMED_LINKS = 3

# Where several failed pairs of the same images come this close to a link, it is one of a crowd.
_MIN_LEAD = 0.07
_MAX_RIVALS = 1

# Simple shapes coincide by chance. Such a pair must agree all over, and better than any rival.
_FEW_DETAILS = 12
_SIMPLE_CORRELATIONS = (0.85, 0.98)
_CROWDING_FOR_SIMPLE_EDITS = (0.1, 0.6)
_MIN_SIMPLE_LEAD = 0.15
_MAX_SIMPLE_CHAIN = 8
# In a dataset with hardly any such coincidence for each link, an agreeing layout is enough.
_MAX_SIMPLE_CROWDING = 0.05
_MIN_SIMPLE_LAYOUT = 0.82
_MIN_SIMPLE_SCORE = 0.84
# A close-up covers so little of a wide view that they share few details.
_FEWEST_DETAILS = 9
# With a few more, it takes a wide overlap too, whose corners blur or noise may have taken.
_MAX_WIDE_CROWDING = 0.25
_MIN_WIDE_PIXELS = 2500
_MIN_WIDE_DETAILS = 20
_MIN_WIDE_AGREEMENT = 0.87

# Many pictures that align without moving have one template, unless all of their detail agrees.
_MAX_UNMOVED_SHIFT = 0.03
# A form moves a little in a scanner. Its print then agrees exactly, and its layout does not.
_MAX_SCANNING_SHIFT = 0.15
_MAX_UNMOVED_PICTURES = 8
_MIN_WHOLE_CORRELATION = 0.95
# Views that would join more of a dataset than this show a backdrop that all pictures share.
_MAX_VIEW_SHARE = 0.25
_MAX_VIEWS_OF_AN_OBJECT = 30

# Two images with this score have the same pixels, and are not two photographs.
_SAME_PIXELS_SCORE = 0.985
_MIN_COPY_CORRELATION = 0.7
# A copy shows this share of its original, and has either the same middle or nothing outside it.
_MIN_COPY_COVER = 0.4
_MAX_COPY_SHIFT = 0.08
_MIN_CONTAINED_COVER = 0.95
_GRID = np.reshape(np.meshgrid(*[np.linspace(-0.48, 0.48, 20)] * 2), (2, 1, -1)).T.copy()


def is_detailed(pairs: pd.DataFrame) -> pd.Series:
    """Return whether each pair has more in common than simple shapes can have by chance."""
    min_corners = np.minimum(_MANY_CORNERS, _DENSE_CORNERS_PER_PIXEL * pairs.n_pixels)
    is_flawless = pairs.correlation >= _FLAWLESS_CORRELATION
    is_distinct = (pairs.n_details >= _MANY_DETAILS) & (
        (pairs.n_corners >= min_corners) | is_flawless
    )
    is_strip = (pairs.n_details >= _MIN_STRIP_DETAILS) & (pairs.n_pixels >= _MIN_STRIP_PIXELS)
    return is_distinct | (is_flawless & is_strip)


def is_certain(pairs: pd.DataFrame) -> pd.Series:
    """Return whether each pair is a link, however crowded the background is."""
    is_view = _is_view(pairs, crowding=np.inf) & (pairs.n_corners >= _MANY_CORNERS)
    return _looks_alike(pairs) & ((pairs.score >= _CERTAIN_SCORE) | is_view)


def choose_links(pairs: pd.DataFrame, copy_sets: np.ndarray) -> pd.DataFrame:
    """Return the rows of `find_alignments` that are links, with their `kind`.

    `copy_sets` gives each image the position of the first of its known copies.
    """
    detailed = _choose_detailed_links(pairs, copy_sets)
    simple = _choose_simple_links(pairs, join_sets(copy_sets, detailed.a, detailed.b))
    links = pd.concat([detailed, simple])
    links["kind"] = pd.Series(map(_name_kind, links.itertuples()), links.index, "str")

    links = links[~_share_only_a_template(links, pairs, copy_sets)]

    views, others = links[links.kind == "view"], links[links.kind != "view"]
    scenes = join_sets(copy_sets, others.a, others.b)
    limit = max(_MAX_VIEWS_OF_AN_OBJECT, _MAX_VIEW_SHARE * len(np.unique(scenes)))
    return pd.concat([others, views[chain_sizes(scenes, views.a, views.b) <= limit]])


def _share_only_a_template(
    links: pd.DataFrame, pairs: pd.DataFrame, copy_sets: np.ndarray
) -> pd.Series:
    """Return whether each link joins two of many pictures that agree in part without moving.

    Such pictures are the fillings of one form, or different objects before one fixed camera.
    """
    is_whole = (links.kind != "view") & (links.correlation >= _MIN_WHOLE_CORRELATION)
    pictures = join_sets(copy_sets, links.a[is_whole], links.b[is_whole])
    shifts = np.abs(np.reshape(pairs.warp.tolist(), (-1, 9)) - np.eye(3).ravel()).max(axis=1)
    is_partial = (pairs.score >= _EDIT_SCORES[0]) & (pairs.layout < _VIEW_LAYOUTS[-1])
    max_shifts = np.where(is_partial, _MAX_SCANNING_SHIFT, _MAX_UNMOVED_SHIFT)
    unmoved = pairs[_looks_alike(pairs) & (shifts <= max_shifts)]
    crowd = unmoved[chain_sizes(pictures, unmoved.a, unmoved.b) > _MAX_UNMOVED_PICTURES]
    has_template = np.isin(pictures, pictures[[*crowd.a, *crowd.b]])
    return ~is_whole & has_template[links.a] & has_template[links.b]


def _looks_alike(pairs: pd.DataFrame) -> pd.Series:
    return is_detailed(pairs) & (pairs.correlation >= _MIN_CORRELATION) & (pairs.score >= MIN_SCORE)


def _is_view(pairs: pd.DataFrame, crowding: float) -> pd.Series:
    """Return whether each pair agrees all over, as well as this much `crowding` demands."""
    min_score = np.interp(crowding, _CROWDING_FOR_SCORES, _VIEW_SCORES)
    min_layout = np.interp(crowding, _CROWDING_FOR_LAYOUTS, _VIEW_LAYOUTS)
    max_lag = np.interp(crowding, _CROWDING_FOR_LAYOUTS, _MAX_LAYOUT_LAGS)
    min_layouts = (pairs.score - max_lag).clip(min_layout, _VIEW_LAYOUTS[-1])
    return (pairs.score >= min_score) & (pairs.layout >= min_layouts)


def _choose_detailed_links(pairs: pd.DataFrame, copy_sets: np.ndarray) -> pd.DataFrame:
    """Return the pairs with many details that pass the thresholds which suit this dataset."""
    certain = pairs[is_certain(pairs)]
    sets = join_sets(copy_sets, certain.a, certain.b)
    doubtful = pairs[_looks_alike(pairs) & (sets[pairs.a] != sets[pairs.b])]
    is_in_crowd = chain_sizes(sets, doubtful.a, doubtful.b) > _MAX_LONE_CHAIN
    n_unrelated = (is_in_crowd | ~_is_view(doubtful, crowding=0)).sum()
    crowding = (n_unrelated + 1) / (_count_links(sets) + _ASSUMED_LINKS)
    is_edit = doubtful.score >= np.interp(crowding, _CROWDING_FOR_SCORES, _EDIT_SCORES)
    has_corners = (doubtful.n_corners >= _MANY_CORNERS) | (crowding <= _CROWDING_FOR_LAYOUTS[0])
    passes = is_edit | (_is_view(doubtful, crowding) & has_corners)
    n_rivals = _count_rivals(doubtful[passes], doubtful[~passes], sets, "score", _MIN_LEAD)
    return pd.concat([certain, doubtful[passes][n_rivals <= _MAX_RIVALS]])


def _choose_simple_links(pairs: pd.DataFrame, pictures: np.ndarray) -> pd.DataFrame:
    """Return the pairs with few details that stand out. `pictures` numbers the linked sets."""
    pairs = pairs[pictures[pairs.a] != pictures[pairs.b]]
    is_simple = ~is_detailed(pairs) & (pairs.n_details >= _FEW_DETAILS) & (pairs.score >= MIN_SCORE)
    is_view = pairs.layout >= _MIN_SIMPLE_LAYOUT
    # The added ones make a dataset without other links count as crowded.
    crowding = ((is_simple & ~is_view).sum() + 1) / (_count_links(pictures) + 1)
    min_correlation = np.interp(crowding, _CROWDING_FOR_SIMPLE_EDITS, _SIMPLE_CORRELATIONS)
    is_edit = (pairs.score >= _EDIT_SCORES[0]) & (pairs.correlation >= min_correlation)
    is_wide = (
        (crowding <= _MAX_WIDE_CROWDING)
        & (pairs.n_pixels >= _MIN_WIDE_PIXELS)
        & (pairs.n_details >= _MIN_WIDE_DETAILS)
        & (pairs[["score", "layout"]].min(axis=1) >= _MIN_WIDE_AGREEMENT)
    )
    agrees = is_simple & (is_edit | is_wide)
    if crowding <= _MAX_SIMPLE_CROWDING:
        is_close_up = (pairs.n_details >= _FEWEST_DETAILS) & (pairs.score >= _EDIT_SCORES[0])
        is_alike = is_simple & (pairs.score >= _MIN_SIMPLE_SCORE)
        agrees |= is_view & ~is_detailed(pairs) & (is_alike | is_close_up)
    simple = pairs[agrees]
    n_rivals = _count_rivals(simple, pairs[~agrees], pictures, "correlation", _MIN_SIMPLE_LEAD)
    is_short = chain_sizes(pictures, simple.a, simple.b) <= _MAX_SIMPLE_CHAIN
    return simple[is_short & (n_rivals == 0)]


def _count_links(sets: np.ndarray) -> int:
    """Return how many links it takes to form `sets`."""
    return len(sets) - len(np.unique(sets))


def _count_rivals(
    links: pd.DataFrame, failed: pd.DataFrame, sets: np.ndarray, measure: str, lead: float
) -> np.ndarray:
    """Count, for each link, the failed pairs of its two sets that come within `lead` of it."""

    def by_set(pairs: pd.DataFrame) -> pd.DataFrame:
        return pd.DataFrame(
            {
                "set": sets[[*pairs.a, *pairs.b]],
                "row": np.tile(np.arange(len(pairs)), 2),
                "value": np.tile(pairs[measure], 2),
            }
        )

    best_rivals = by_set(failed).sort_values("value").groupby("set").tail(_MAX_RIVALS + 1)
    met = by_set(links).merge(best_rivals, on="set", suffixes=("", "_rival"))
    close = met[met.value_rival > met.value - lead].drop_duplicates(["row", "row_rival"])
    return np.bincount(close.row, minlength=len(links))


def _name_kind(pair: pd.Series) -> str:
    """Return `near` for a copy, `overlap` for other shared pixels, and `view` for the rest."""
    if pair.score < _SAME_PIXELS_SCORE:
        return "view"
    warps = pair.warp, np.linalg.inv(pair.warp)
    less, more = sorted(map(_cover, warps))
    shift = min(np.hypot(*warp[:2, 2]) / abs(warp[2, 2]) for warp in warps)
    is_framed_alike = less >= _MIN_COPY_COVER and (
        shift <= _MAX_COPY_SHIFT or more >= _MIN_CONTAINED_COVER
    )
    if not is_framed_alike:
        return "overlap"
    return "near" if pair.correlation >= _MIN_COPY_CORRELATION else "view"


def _cover(warp: np.ndarray) -> float:
    """Return the share of an image that `warp` maps to the inside of the other."""
    return float((np.abs(cv2.perspectiveTransform(_GRID, warp)) <= 0.5).all(axis=-1).mean())
