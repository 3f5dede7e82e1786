"""Sort test samples into cells of like ones, so that leaked and clean samples compare fairly."""

from typing import NamedTuple

import pandas as pd

from foldproof.data.manifest.tables import Manifest

_SIZE_BINS = 3
_NO_OBJECT = "no object"
# A clean sample that stood in for more leaked ones than this would add more noise than fairness.
_MAX_LEAKED_PER_CLEAN = 10
# With fewer clean groups of several samples than this, a handful would decide the whole figure.
_MIN_CLEAN_GROUPS = 10


class Matching(NamedTuple):
    """Which test samples can be compared with a clean one of their kind."""

    cells: pd.Series
    """The number of each such sample's cell, by sample id. Every cell has a clean sample."""
    factors: list[str]
    """What divides the samples into cells, such as "class"."""
    unmatched_classes: list[str]
    """The classes whose leaked samples are in no cell, for want of clean ones."""


def match_samples(manifest: Manifest, is_leaked: pd.Series) -> Matching:
    """Match by class, and then by further factors wherever there are enough clean samples.

    `is_leaked` is indexed by the ids of the scored samples. No score has a say in the matching.
    """
    objects = manifest.class_shares
    objects = objects[
        objects.sample_id.isin(is_leaked.index) & objects.class_name.isin(manifest.object_classes)
    ]
    # A sample with several classes goes by its rarest, which weighs most in a mean over classes.
    frequency = objects.class_name.map(objects.class_name.value_counts())
    by_rarity = objects.assign(frequency=frequency).sort_values(["frequency", "class_id"])
    rarest = by_rarity.groupby("sample_id").class_name.first()
    classes = rarest.reindex(is_leaked.index, fill_value=_NO_OBJECT)

    clean_objects = objects[objects.sample_id.isin(is_leaked.index[~is_leaked])]
    never_clean = objects[~objects.class_name.isin(clean_objects.class_name)]
    has_clean_match = classes.isin(classes[~is_leaked])
    unmatched_classes = sorted({*never_clean.class_name, *classes[~has_clean_match]})
    classes = classes[has_clean_match & ~classes.index.isin(never_clean.sample_id)]

    is_leaked = is_leaked[classes.index]
    cells = classes.groupby(classes).ngroup()
    factors = ["class"]
    for name, values in _further_factors(manifest, objects, is_leaked).items():
        finer_cells = _divide_cells(cells, values, is_leaked)
        if finer_cells.nunique() > cells.nunique():
            cells = finer_cells
            factors.append(name)
    return Matching(cells, factors, unmatched_classes)


def _further_factors(
    manifest: Manifest, objects: pd.DataFrame, is_leaked: pd.Series
) -> dict[str, pd.Series]:
    """Return each sample's value of whatever else may make it easy or hard, by factor."""
    samples = manifest.by_id.loc[is_leaked.index]
    factors = {}
    # Only what was recorded twice can leak, and that is often a kind of its own, such as the
    # lesions that worried a doctor. Its fair match was recorded twice too, but did not leak.
    has_mates = samples.group.map(manifest.by_id.group.value_counts()) > 1
    if samples.group[has_mates & ~is_leaked].nunique() >= _MIN_CLEAN_GROUPS:
        factors["group size"] = has_mates
    factors["domain"] = samples.domain_id
    if not manifest.annotation.one_class_per_sample:
        factors["object size"] = _size_bins(objects).reindex(samples.index, fill_value=-1)
    return factors


def _divide_cells(cells: pd.Series, values: pd.Series, is_leaked: pd.Series) -> pd.Series:
    """Divide each cell with leaked samples by `values`, unless a piece would lack clean ones."""
    n_leaked = is_leaked.groupby([cells, values]).transform("sum")
    n_clean = (~is_leaked).groupby([cells, values]).transform("sum")
    has_enough_clean = (n_leaked <= _MAX_LEAKED_PER_CLEAN * n_clean).groupby(cells).transform("all")
    is_divided = has_enough_clean & is_leaked.groupby(cells).transform("any")
    pieces = values.groupby(values).ngroup().where(is_divided, -1)
    return cells.groupby([cells, pieces]).ngroup()


def _size_bins(objects: pd.DataFrame) -> pd.Series:
    """Return 0, 1 or 2 for the third of the samples whose objects cover least, more and most."""
    covered = objects.groupby("sample_id").share.sum()
    n_smaller = covered.rank(method="min") - 1
    return (_SIZE_BINS * n_smaller // len(covered)).astype(int)
