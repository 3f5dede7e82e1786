"""Link the images that the searches for plain copies and for ordered videos leave apart."""

from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

from foldproof.links.aligned import find_alignments
from foldproof.links.bursts import burst_links
from foldproof.links.groups import components, connected_sets
from foldproof.links.judge import choose_links
from foldproof.links.loose_frames import loose_frame_links
from foldproof.links.table import COPY_KINDS, aligned_links
from foldproof.links.thumbnails import Thumbnails
from foldproof.links.warps import from_corner
from foldproof.utils.cores import native_threads


def related_links(
    images: pd.DataFrame,
    known: pd.DataFrame,
    thumbnails: Thumbnails,
    rejected: Collection[tuple[str, str]],
    wanted: Mapping[str, bool],
) -> pd.DataFrame:
    """Return links of the kinds `near`, `overlap` and `view` among `images`, whose hashes differ.

    `known` holds the links that have been found between them. Keypoints are searched if `near` is
    `wanted`, and bursts and loose frames if `sequences` is.
    """
    ids = pd.Index(images.sample_id)
    images = images.reset_index(drop=True).assign(
        copy_set=_number_sets(ids, known[known.kind.isin(COPY_KINDS)]),
        joined=_number_sets(ids, known),
    )
    tables = [known[:0]]
    alignments = None
    if wanted.get("near"):
        alignments = find_alignments(images, thumbnails, rejected)
        tables.append(_to_links(choose_links(alignments, images.copy_set.to_numpy()), ids))
    if not wanted.get("sequences"):
        return pd.concat(tables)

    links = pd.concat([known, *tables])
    frames = known.a[known.kind == "sequence"]
    is_in_run = images.joined.isin(images.joined[ids.get_indexer(frames)])
    is_copy = ids != connected_sets(ids, links[links.kind.isin(COPY_KINDS)])
    stills = images.assign(joined=_number_sets(ids, links))[~is_in_run & ~is_copy]
    # Sums split over threads would round differently for each number of cores.
    with native_threads(1):
        for _, source in stills.groupby("source"):
            tables.append(burst_links(source, thumbnails))
            if alignments is not None:
                tables.append(loose_frame_links(source, thumbnails, alignments))
    return pd.concat(tables)


def _number_sets(ids: pd.Index, links: pd.DataFrame) -> np.ndarray:
    return components(len(ids), ids.get_indexer(links.a), ids.get_indexer(links.b))


def _to_links(chosen: pd.DataFrame, ids: pd.Index) -> pd.DataFrame:
    transforms = from_corner(np.reshape(chosen.warp.tolist(), (-1, 3, 3)))
    pairs = chosen[["a", "b"]].to_numpy()
    links = aligned_links(ids.to_numpy(), pairs, chosen.score.to_numpy(), transforms)
    return links.assign(kind=chosen.kind.to_numpy())
