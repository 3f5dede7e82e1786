"""`identities`: people are divided first, and then a camera or a dataset may be held out."""

from dataclasses import replace
from typing import ClassVar, Literal

import pandas as pd
from pydantic import NonNegativeFloat, PositiveInt

from foldproof.data.manifest.tables import Manifest, truncate_domains
from foldproof.data.names import natural_key
from foldproof.splits.model import UNSEEN, Fold
from foldproof.splits.protocols.base import Protocol
from foldproof.splits.protocols.holdout import ONLY_FOLD, own_part
from foldproof.splits.protocols.leave_domains_out import fold_names
from foldproof.splits.protocols.pool import EVERY_FOLD, SamplePool
from foldproof.utils.errors import InputError
from foldproof.utils.hashing import hash_value
from foldproof.utils.parts import QUERY, TEST_ROLES
from foldproof.utils.settings import Names, Settings, Share


class FrameSampling(Settings):
    """Within a tracklet, or without tracklets within one person's frames on one camera."""

    min_sharpness: NonNegativeFloat = 0
    stride: PositiveInt = 1
    cap: PositiveInt | None = None


class Identities(Protocol):
    """With `hold_out: cameras`, fold `c1` learns from the training people on the other cameras.

    It then asks for the test people as c1 saw them, in a gallery from all cameras.
    """

    unit: ClassVar[str] = "query"

    protocol: Literal["identities"] = "identities"
    test: Share | Literal["source"] = 0.5
    validation: Share = 0.1
    hold_out: Literal["cameras", "datasets"] | None = None
    test_domains: Names | None = None
    frames: FrameSampling = FrameSampling()

    def domains(self, manifest: Manifest) -> pd.Series:
        cameras = manifest.by_id.domain_id
        if self.hold_out != "datasets":
            return cameras
        if len(manifest.info.domain_levels) < 2:
            raise InputError(
                "split.hold_out: expected cameras inside datasets, found one level of domains. "
                'Give each source such as `domain: "market/{camera}"`.'
            )
        return truncate_domains(cameras, 1)

    def _folds(self, pool: SamplePool) -> dict[str, Fold]:
        samples = pool.samples.assign(person=pool.samples.class_name, class_name="")
        pool = self._with_frames_sampled(replace(pool, samples=samples))
        ids, is_person = pool.samples.index, pool.samples.person != ""
        if isinstance(self.test, float):
            drawn = pool.draw(EVERY_FOLD, "test", self.test, pool.samples[is_person])
            test = drawn.union(ids[~is_person])
        else:
            test = own_part(pool, *TEST_ROLES)
        pool = pool.without(ids[~is_person].difference(test), "a distractor outside the gallery")
        if self.hold_out is None:
            return {ONLY_FOLD: self._fold(pool, ONLY_FOLD, test, None)}
        pool.require_domains("test_domains", self.test_domains or [])
        domains = sorted(set(self.test_domains or pool.samples.domain))
        return {
            name: self._fold(pool, name, test, domain)
            for name, domain in zip(fold_names(domains), domains, strict=True)
        }

    def _with_frames_sampled(self, pool: SamplePool) -> SamplePool:
        """The download's own test part stays whole."""
        samples, rule = pool.samples, self.frames
        frames = samples[~samples.split.isin(TEST_ROLES)] if self.test == "source" else samples
        if rule.min_sharpness > frames.sharpness.max():
            raise InputError(
                f"split.frames.min_sharpness: expected at most {frames.sharpness.max():g}, that of "
                f"the sharpest frame, found {rule.min_sharpness:g}. Lower it."
            )
        pool = pool.without(frames.index[frames.sharpness < rule.min_sharpness], "blurred frame")
        frames = frames[(frames.sharpness >= rule.min_sharpness) & (frames.person != "")]
        if rule.stride == 1 and rule.cap is None:
            return pool
        frames = frames.loc[sorted(frames.index, key=natural_key)]
        tracks = frames.groupby(["person", "domain_id", "tracklet"])
        place, rest = divmod(tracks.cumcount(), rule.stride)
        length = -(-tracks.person.transform("size") // rule.stride)
        cap = length.clip(upper=rule.cap)
        # Spread evenly over the track, not taken from its start.
        is_kept = (rest == 0) & (place * cap % length < cap)
        return pool.without(frames.index[~is_kept], "frame not sampled")

    def _fold(self, pool: SamplePool, name: str, test: pd.Index, domain: str | None) -> Fold:
        if domain is not None:
            inside = pool.samples.index[pool.samples.domain == domain]
            pool = pool.without(inside.difference(test), "in the held-out domain")
            if self.hold_out == "datasets":
                pool = pool.without(test.difference(inside), "a test identity of another dataset")
        fold = pool.fold(name, test.intersection(pool.samples.index), self.validation)
        fold.held_out = {UNSEEN: [domain]} if domain else {}
        val, tested = pool.samples.loc[fold.val], pool.samples.loc[fold.test]
        may_ask = tested.domain == domain if domain else tested.person != ""
        is_query = (tested.split == QUERY) & (self.test == "source")
        if is_query.any():
            # The download's queries are no part of its gallery.
            spare = tested.index[is_query & ~may_ask]
            fold.test = tested.index.difference(spare).tolist()
            fold.withheld |= dict.fromkeys(spare, "a query of another fold")
        fold.queries = {
            "val": self._queries(val, val.person != ""),
            "test": tested.index[is_query & may_ask].tolist() or self._queries(tested, may_ask),
        }
        for part in (part for part, ids in fold.queries.items() if not ids and fold.parts[part]):
            raise InputError(
                f"Fold {name}: expected a person on two cameras in the {part} part, found none, so "
                f"nothing can be asked. Raise split.{'test' if part == 'test' else 'validation'}, "
                "or check that the domain is the camera."
            )
        return fold

    def _queries(self, part: pd.DataFrame, may_ask: pd.Series) -> list[str]:
        """One tracklet, or one image, for each person and camera, with a match left elsewhere."""
        part = part.assign(may_ask=may_ask)[part.person != ""]
        track = part.tracklet.where(part.tracklet != "", part.sample_id)
        tracks = part.groupby(["person", "domain_id", "may_ask", track]).sample_id.agg(list)
        people: dict[str, dict[str, list[tuple[bool, list[str]]]]] = {}
        for key in sorted(tracks.index, key=lambda key: hash_value([self.seed, *map(str, key)])):
            people.setdefault(key[0], {}).setdefault(key[1], []).append((key[2], tracks[key]))
        queries = []
        for cameras in people.values():
            asked: list[str] = []
            for camera, own in sorted(cameras.items(), key=lambda item: len(item[1]) == 1):
                (is_able, frames), *rest = own
                left = {c for c, each in cameras.items() if each and (c != camera or rest)}
                if is_able and all(left - {c} for c in (*asked, camera)) and (rest or not asked):
                    asked.append(camera)
                    queries += frames
                    cameras[camera] = rest
        return sorted(queries)
