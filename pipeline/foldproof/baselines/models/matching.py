"""Match maps: how each patch of a query resembles the object and background of its supports.

No map depends on which class the object is. In shapes, P is the number of an image's patches and
C the number of features. Wherever there are two rows, the object's comes before the background's.
"""

from functools import lru_cache
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from foldproof.baselines.cache.folds import CachedPart
from foldproof.baselines.models.episode_segmenter import patch_coverage, read_feature_map
from foldproof.data.episodes import Episode

# Each of 11 maps comes as it is, and averaged over the query's own look-alike patches.
N_MATCH_MAPS = 22

# Cosine similarities are multiplied by these before they are exponentiated.
_MATCH_SCALE = 20
_SMOOTHING_SCALE = 8
# The higher this power, the fewer of the query's patches make up its own prototype.
_CONFIDENCE_POWER = 6
_CLAIM_FLOOR = 0.01
_MIN_PEAK = 0.05
_CACHED_SUPPORTS = 512


class _Query(NamedTuple):
    """The features of a query image."""

    # [P, C], each of unit length.
    patches: Tensor
    # [P, P]: each row weights the patches that look like one patch, and sums to 1.
    smoothing: Tensor
    # The number of patches along each side.
    side: int


class _Support(NamedTuple):
    """The features of a support image, for one class."""

    # [P, C], each of unit length, with the object's patches first.
    patches: Tensor
    n_object_patches: int
    # [2, C]: the mean features of the object and of the background.
    prototypes: Tensor


class Matcher:
    """Computes the match maps of episodes.

    It caches what episodes share, so those with the same query should come one after another.
    Features are centred, but not whitened: that blows up whatever the base classes lack.
    """

    def __init__(self, mean_feature: Tensor, part: CachedPart, dtype: torch.dtype) -> None:
        self._mean_feature = mean_feature
        self._part = part
        self._dtype = dtype
        self._query = lru_cache(1)(self._load_query)
        self._support = lru_cache(_CACHED_SUPPORTS)(self._load_support)
        self._patch_matches = lru_cache(_CACHED_SUPPORTS)(self._match_patches)

    def __call__(self, episode: Episode) -> Tensor:
        """Return [N_MATCH_MAPS, h, w]. The shots are pooled before anything is predicted."""
        [class_index], query_sample, [supports] = episode
        query = self._query(query_sample)
        prototype_maps = self._prototype_maps(query, supports, class_index)
        patch_maps = self._patch_maps(query_sample, supports, class_index)
        maps = torch.cat([*prototype_maps, *patch_maps]).to(self._dtype)
        smoothed = maps @ query.smoothing.T
        return torch.cat([maps, smoothed]).unflatten(1, (query.side, query.side))

    def _prototype_maps(self, query: _Query, supports: list[int], class_index: int) -> list[Tensor]:
        """Return five maps, each [1, P], that compare the query's patches with mean features."""

        def similarity_to(prototypes: Tensor) -> Tensor:
            unit_prototypes = functional.normalize(prototypes.float(), dim=-1).to(self._dtype)
            return (unit_prototypes @ query.patches.mT).float()

        by_shot = [self._support(sample, class_index).prototypes for sample in supports]
        to_object, to_background = similarity_to(torch.stack(by_shot).mean(dim=0)).split(1)
        contrast = _relative_to_peak(to_object - to_background / 2)
        # The patches that are most surely the object make a prototype of the query's own.
        confidence = contrast.clamp(min=0).pow(_CONFIDENCE_POWER).to(self._dtype)
        to_own_prototype = similarity_to(confidence @ query.patches)
        return [
            to_object,
            to_background,
            _relative_to_peak(to_object),
            contrast,
            _relative_to_peak(to_own_prototype),
        ]

    def _patch_maps(self, query_sample: int, supports: list[int], class_index: int) -> list[Tensor]:
        """Return six maps, as [1, P] or [2, P], that pool `_match_patches` over the shots."""
        matches = torch.stack(
            [self._patch_matches(query_sample, sample, class_index) for sample in supports]
        )
        best = matches[:, :2].amax(dim=0)
        votes, claims = matches[:, 2:].mean(dim=0).split(2)
        object_vote_share = votes[:1] / votes.sum(dim=0)
        return [best, _relative_to_peak(best[:1]), object_vote_share, (claims + _CLAIM_FLOOR).log()]

    def _match_patches(self, query_sample: int, support_sample: int, class_index: int) -> Tensor:
        """Compare each patch of a query with each of one support, and return [6, P].

        There are two rows each, for the support's object and background, of
        - the best match: the highest similarity to any of their patches;
        - the vote: the mean affinity, an exponential of the similarity, to their patches;
        - the claim: the same mean, once each of their patches has had its affinities scaled to
          average 1, so that a patch that resembles everything claims nothing in particular.
        """
        support = self._support(support_sample, class_index)
        n_object = support.n_object_patches
        similarity = support.patches @ self._query(query_sample).patches.T
        best = torch.stack([similarity[:n_object].amax(dim=0), similarity[n_object:].amax(dim=0)])
        affinity = similarity.mul_(_MATCH_SCALE).exp_()
        is_object = torch.arange(len(support.patches), device=affinity.device) < n_object
        regions = torch.stack([is_object, ~is_object]).float()
        vote_weights = functional.normalize(regions, p=1, dim=1)
        claim_weights = vote_weights / affinity.mean(dim=1).float()
        weights = torch.cat([vote_weights, claim_weights]).to(self._dtype)
        return torch.cat([best, weights @ affinity]).float()

    def _load_patches(self, sample: int) -> tuple[Tensor, int]:
        """Return a sample's centred unit features [P, C], and the patches along each side."""
        feature_map = read_feature_map(self._part, sample, self._mean_feature.device)
        centred = feature_map.flatten(0, 1) - self._mean_feature
        return functional.normalize(centred, dim=-1).to(self._dtype), len(feature_map)

    def _load_query(self, sample: int) -> _Query:
        patches, side = self._load_patches(sample)
        smoothing = (patches * _SMOOTHING_SCALE @ patches.T).softmax(dim=1)
        return _Query(patches, smoothing, side)

    def _load_support(self, sample: int, class_index: int) -> _Support:
        patches, side = self._load_patches(sample)
        coverage = patch_coverage(self._part, sample, class_index, side, patches.device)
        prototypes = functional.normalize(coverage, p=1, dim=1).to(self._dtype) @ patches
        object_coverage = coverage[0]
        # Even a speck has one patch of object, and even a close-up one of background.
        n_object_patches = int((object_coverage >= 0.5).sum().clamp(1, side * side - 1))
        return _Support(
            patches=patches[object_coverage.argsort(descending=True, stable=True)],
            n_object_patches=n_object_patches,
            prototypes=functional.normalize(prototypes.float(), dim=-1),
        )


def _relative_to_peak(maps: Tensor) -> Tensor:
    return maps / maps.amax(dim=-1, keepdim=True).clamp(min=_MIN_PEAK)
