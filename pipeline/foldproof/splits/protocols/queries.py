"""Choose the queries of a re-identification part. Its other samples make the gallery."""

from typing import NamedTuple

import pandas as pd

from foldproof.utils.hashing import hash_value


class _Tracklet(NamedTuple):
    """Consecutive frames of one person on one camera, or a single image. It is never divided."""

    may_be_query: bool
    ids: list[str]


def draw_queries(samples: pd.DataFrame, may_be_query: pd.Series, seed: int) -> list[str]:
    """Return the ids of at most one tracklet for each person and camera.

    `samples` are those of one part, with a `person` column that is empty for distractors.
    """
    samples = samples.assign(may_be_query=may_be_query)[samples.person != ""]
    tracklet_names = samples.tracklet.where(samples.tracklet != "", samples.sample_id)
    tracklets = samples.groupby(["person", "domain_id", "may_be_query", tracklet_names])
    ids_by_key = tracklets.sample_id.agg(list)
    shuffled_keys = sorted(ids_by_key.index, key=lambda key: hash_value([seed, *map(str, key)]))

    people: dict[str, dict[str, list[_Tracklet]]] = {}
    for key in shuffled_keys:
        person, camera, is_eligible, _ = key
        cameras = people.setdefault(person, {})
        cameras.setdefault(camera, []).append(_Tracklet(is_eligible, ids_by_key[key]))
    return sorted(id_ for cameras in people.values() for id_ in _queries_of_person(cameras))


def _queries_of_person(cameras: dict[str, list[_Tracklet]]) -> list[str]:
    """Take each camera's first tracklet, as long as every query keeps a match on another camera."""
    queries: list[str] = []
    query_cameras: list[str] = []
    gallery_cameras = set(cameras)
    # Cameras with several tracklets come first, since they stay in the gallery.
    for camera, tracklets in sorted(cameras.items(), key=lambda item: len(item[1]) == 1):
        is_only_tracklet = len(tracklets) == 1
        # A camera leaves the gallery only if the person would otherwise have no query.
        if not tracklets[0].may_be_query or (is_only_tracklet and query_cameras):
            continue
        remaining = gallery_cameras - {camera} if is_only_tracklet else gallery_cameras
        if all(remaining - {query_camera} for query_camera in (*query_cameras, camera)):
            queries += tracklets[0].ids
            query_cameras.append(camera)
            gallery_cameras = remaining
    return queries
