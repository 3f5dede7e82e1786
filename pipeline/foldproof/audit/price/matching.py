"""Sort test samples into cells of like ones, so that leaked and clean samples compare fairly."""

from typing import NamedTuple

import pandas as pd

from foldproof.data.manifest.tables import Manifest

_SIZE_BINS = 3
_NO_OBJECT = "no object"


class Matching(NamedTuple):
    """Which test samples can be compared with a clean one of their kind."""

    cells: pd.Series
    """The number of each such sample's cell, by sample id. Every cell has a clean sample."""
    factors: list[str]
    """What the samples of one cell have in common, such as "class"."""
    unmatched_classes: list[str]
    """The classes whose leaked samples are in no cell, for want of clean ones."""


def match_samples(manifest: Manifest, is_leaked: pd.Series) -> Matching:
    """Match by class, and also by domain and object size where that leaves no more samples out.

    `is_leaked` is indexed by the ids of the scored samples.
    """
    objects = manifest.class_shares
    objects = objects[
        objects.sample_id.isin(is_leaked.index) & objects.class_name.isin(manifest.object_classes)
    ]
    # A sample with several classes goes by its rarest, which weighs most in a mean over classes.
    frequency = objects.class_name.map(objects.class_name.value_counts())
    by_rarity = objects.assign(frequency=frequency).sort_values(["frequency", "class_id"])
    rarest = by_rarity.groupby("sample_id").class_name.first()
    factors = pd.DataFrame({"class": rarest.reindex(is_leaked.index, fill_value=_NO_OBJECT)})

    clean_classes = objects.class_name[~objects.sample_id.map(is_leaked).astype(bool)]
    never_clean = objects[~objects.class_name.isin(clean_classes)]
    shows_never_clean = is_leaked.index.isin(never_clean.sample_id)
    has_clean_match = _has_clean_match(factors, is_leaked)
    unmatched = {*never_clean.class_name, *factors["class"][~has_clean_match]}
    factors = factors[has_clean_match & ~shows_never_clean]

    further = {"domain": manifest.by_id.domain_id}
    if not manifest.annotation.one_class_per_sample:
        further["object size"] = _size_bins(objects).reindex(is_leaked.index, fill_value=-1)
    for name, values in further.items():
        finer = factors.assign(**{name: values[factors.index]})
        if finer[name].nunique() > 1 and _has_clean_match(finer, is_leaked).all():
            factors = finer
    return Matching(_number_cells(factors), list(factors), sorted(unmatched))


def _number_cells(factors: pd.DataFrame) -> pd.Series:
    return factors.groupby(list(factors)).ngroup()


def _has_clean_match(factors: pd.DataFrame, is_leaked: pd.Series) -> pd.Series:
    """Return, for each sample, whether a clean one agrees with it in all `factors`."""
    cells = _number_cells(factors)
    return cells.isin(cells[~is_leaked[cells.index]])


def _size_bins(objects: pd.DataFrame) -> pd.Series:
    """Return 0, 1 or 2 for the third of the samples whose objects cover least, more and most."""
    covered = objects.groupby("sample_id").share.sum()
    n_smaller = covered.rank(method="min") - 1
    return (_SIZE_BINS * n_smaller // len(covered)).astype(int)
