"""The `identities` protocol, for re-identification: no person is both trained on and tested on.

A class is a person and a domain is a camera. A sample without a class is a distractor, which only
fills the test gallery.
"""

from dataclasses import replace
from typing import ClassVar, Literal

import pandas as pd
from pydantic import NonNegativeFloat, PositiveInt

from foldproof.data.manifest.tables import Manifest, truncate_domains
from foldproof.data.names import natural_key
from foldproof.splits.model import UNSEEN, Fold
from foldproof.splits.protocols.base import Protocol
from foldproof.splits.protocols.fold_names import ONLY_FOLD, name_folds
from foldproof.splits.protocols.pool import EVERY_FOLD, SamplePool
from foldproof.splits.protocols.queries import draw_queries
from foldproof.utils.errors import InputError
from foldproof.utils.parts import QUERY, TEST_ROLES
from foldproof.utils.settings import Names, Settings, Share


class FrameSampling(Settings):
    """Which frames of each tracklet are used.

    Without tracklets, one person's frames on one camera count as one.
    """

    min_sharpness: NonNegativeFloat = 0
    """Withholds the frames whose `sharpness` in samples.csv, the variance of the Laplacian, is
    lower than this."""

    stride: PositiveInt = 1
    """Keeps every n-th frame of each tracklet."""

    cap: PositiveInt | None = None
    """Keeps at most this many frames of each tracklet after `stride`, spread evenly over it. By
    default there is no limit."""


class Identities(Protocol):
    """Divide the people first, alike for every fold, and then optionally hold out a domain.

    With `hold_out: cameras`, fold `c1` learns from the training people on the other cameras. Its
    queries are the test people as c1 saw them, and its gallery comes from all cameras.
    """

    scored_unit: ClassVar[str] = "query"

    protocol: Literal["identities"] = "identities"
    """For re-identification: divides whole people between the parts, alike for every fold. Unless
    the source names its queries, one tracklet or image of each person and camera becomes a query,
    as long as a match is left on another camera."""

    test: Share | Literal["source"] = 0.5
    """The share to test on, in whole people, or `source` for the samples whose `split` is `query`,
    `gallery` or `test`."""

    validation: Share = 0.1
    """The share of the other people to validate on, with queries and a gallery of their own."""

    hold_out: Literal["cameras", "datasets"] | None = None
    """With `cameras`, each fold never trains on one camera, and takes its queries only from that
    camera and its gallery from all. With `datasets`, each fold tests on one dataset's test people,
    and trains on the other datasets' training people. By default there is a single fold."""

    test_domains: Names | None = None
    """The cameras or datasets that `hold_out` makes a fold for. The default is all of them."""

    frames: FrameSampling = FrameSampling()
    """Which frames of each tracklet are used; without tracklets, one person's frames on one camera
    count as one. The choice is frozen with the split, and leaves a `source` test part whole."""

    def domains(self, manifest: Manifest) -> pd.Series:
        """Return each sample's camera, or its dataset if datasets are held out."""
        cameras = manifest.by_id.domain_id
        if self.hold_out != "datasets":
            return cameras
        if len(manifest.info.domain_levels) < 2:
            raise InputError(
                "split.hold_out: expected cameras inside datasets, found one level of domains. "
                'Give each source such as `domain: "market/{camera}"`.'
            )
        return truncate_domains(cameras, 1)

    def _draw_folds(self, pool: SamplePool) -> dict[str, Fold]:
        # The class is cleared, since a person lies in one part and cannot be stratified by.
        samples = pool.samples.assign(person=pool.samples.class_name, class_name="")
        pool = self._sample_frames(replace(pool, samples=samples))
        is_person = pool.samples.person != ""
        distractors = pool.samples.index[~is_person]
        if self.test == "source":
            test = pool.source_part(*TEST_ROLES)
        else:
            test_people = pool.draw_part(EVERY_FOLD, "test", self.test, pool.samples[is_person])
            test = test_people.union(distractors)
        pool = pool.withhold(distractors.difference(test), "a distractor outside the gallery")
        if self.hold_out is None:
            return {ONLY_FOLD: self._draw_fold(pool, ONLY_FOLD, test, None)}
        pool.require_known_domains("test_domains", self.test_domains or [])
        domains = sorted(set(self.test_domains or pool.domains))
        return {
            name: self._draw_fold(pool, name, test, domain)
            for name, domain in zip(name_folds(domains), domains, strict=True)
        }

    def _sample_frames(self, pool: SamplePool) -> SamplePool:
        """Withhold the frames that `frames` rules out. The download's own test part stays whole."""
        sampling = self.frames
        frames = pool.samples
        if self.test == "source":
            frames = frames[~frames.split.isin(TEST_ROLES)]
        if sampling.min_sharpness > frames.sharpness.max():
            raise InputError(
                f"split.frames.min_sharpness: expected at most {frames.sharpness.max():g}, that of "
                f"the sharpest frame, found {sampling.min_sharpness:g}. Lower it."
            )
        blurred = frames.index[frames.sharpness < sampling.min_sharpness]
        pool = pool.withhold(blurred, "blurred frame")
        if sampling.stride == 1 and sampling.cap is None:
            return pool

        frames = frames[(frames.sharpness >= sampling.min_sharpness) & (frames.person != "")]
        frames = frames.loc[sorted(frames.index, key=natural_key)]
        tracklets = frames.groupby(["person", "domain_id", "tracklet"])
        position, offset = divmod(tracklets.cumcount(), sampling.stride)
        # The frames that the stride leaves of each tracklet: its size over the stride, rounded up.
        n_strided = (tracklets.person.transform("size") + sampling.stride - 1) // sampling.stride
        n_kept = n_strided.clip(upper=sampling.cap)
        # The kept frames are spread evenly over the tracklet, not taken from its start.
        is_kept = (offset == 0) & (position * n_kept % n_strided < n_kept)
        return pool.withhold(frames.index[~is_kept], "frame not sampled")

    def _draw_fold(self, pool: SamplePool, name: str, test: pd.Index, domain: str | None) -> Fold:
        """Return the fold that holds out `domain`, if any. `test` holds all the test people."""
        if domain is not None:
            in_domain = pool.samples.index[pool.samples.domain == domain]
            pool = pool.withhold(in_domain.difference(test), "in the held-out domain")
            if self.hold_out == "datasets":
                elsewhere = test.difference(in_domain)
                pool = pool.withhold(elsewhere, "a test identity of another dataset")
        fold = pool.build_fold(name, test.intersection(pool.samples.index), self.validation)
        if domain:
            fold.held_out = {UNSEEN: [domain]}
        self._add_queries(fold, pool.samples, domain)
        _require_queries(name, fold)
        return fold

    def _add_queries(self, fold: Fold, samples: pd.DataFrame, domain: str | None) -> None:
        """Set the fold's queries: the download's own if it names any, and drawn ones otherwise."""
        val = samples.loc[fold.val]
        test = samples.loc[fold.test]
        may_be_query = (test.domain == domain) if domain else (test.person != "")
        is_source_query = (test.split == QUERY) & (self.test == "source")
        if is_source_query.any():
            # The download's queries are no part of its gallery, even where they are not asked.
            unused = test.index[is_source_query & ~may_be_query]
            fold.test = test.index.difference(unused).tolist()
            fold.withheld |= dict.fromkeys(unused, "a query of another fold")
        source_queries = test.index[is_source_query & may_be_query].tolist()
        fold.queries = {
            "val": draw_queries(val, val.person != "", self.seed),
            "test": source_queries or draw_queries(test, may_be_query, self.seed),
        }


def _require_queries(name: str, fold: Fold) -> None:
    for part, queries in fold.queries.items():
        if fold.parts[part] and not queries:
            key = "test" if part == "test" else "validation"
            raise InputError(
                f"Fold {name}: expected a person on two cameras in the {part} part, found none, so "
                f"nothing can be asked. Raise split.{key}, or check that the domain is the camera."
            )
