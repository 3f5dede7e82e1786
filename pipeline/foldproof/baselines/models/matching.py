"""Maps of how each patch of a query resembles its supports. None of them knows a class."""

from functools import lru_cache
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from foldproof.baselines.cache.folds import CachedPart
from foldproof.baselines.models.episode_segmenter import coverage, target_of
from foldproof.data.episodes import Episode

# Each of 11 maps comes as it is, and spread over the query's own look-alike patches.
MAPS = 22
_MATCH_SHARPNESS, _SPREAD_SHARPNESS = 20, 8
_KEPT_SUPPORTS = 512


class _Support(NamedTuple):
    """`patches` has the object's `inside` patches first. `prototypes` is [2, C]."""

    patches: Tensor
    inside: int
    prototypes: Tensor


class Matcher:
    """It keeps what episodes share, so those with one query should come one after another.

    Features are centred, but not whitened: that blows up whatever the base classes lack.
    """

    def __init__(self, mean: Tensor, part: CachedPart, dtype: torch.dtype) -> None:
        self._mean, self._part, self._dtype = mean, part, dtype
        self._support = lru_cache(_KEPT_SUPPORTS)(self._new_support)
        self._query = lru_cache(1)(self._new_query)
        self._matches = lru_cache(_KEPT_SUPPORTS)(self._new_matches)

    def __call__(self, episode: Episode) -> Tensor:
        """[MAPS, h, w]. The shots are pooled before anything is predicted."""
        [number], query, [supports] = episode
        patches, spreading, side = self._query(query)
        prototypes = torch.stack([self._support(each, number).prototypes for each in supports])
        likeness = functional.normalize(prototypes.mean(dim=0), dim=-1).to(self._dtype) @ patches.mT
        to_object, to_ground = likeness.float().split(1)
        contrast = _relative(to_object - to_ground / 2)
        # The query's surest patches make a prototype of its own.
        own = contrast.clamp(min=0).pow(6).to(self._dtype) @ patches
        to_own = functional.normalize(own.float(), dim=-1).to(self._dtype) @ patches.mT
        matches = torch.stack([self._matches(query, each, number) for each in supports])
        best, (votes, claims) = matches[:, :2].amax(dim=0), matches[:, 2:].mean(dim=0).split(2)
        pieces = [
            *(to_object, to_ground, _relative(to_object), contrast, _relative(to_own.float())),
            *(best, _relative(best[:1]), votes[:1] / votes.sum(dim=0), (claims + 0.01).log()),
        ]
        maps = torch.cat(pieces).to(self._dtype)
        return torch.cat([maps, maps @ spreading.T]).unflatten(1, (side, side))

    def _patches(self, sample: int) -> tuple[Tensor, int]:
        maps = torch.from_numpy(self._part.inputs[[sample], 0][0]).to(self._mean.device)
        centred = maps.flatten(0, 1).float() - self._mean
        return functional.normalize(centred, dim=-1).to(self._dtype), len(maps)

    def _new_query(self, sample: int) -> tuple[Tensor, Tensor, int]:
        patches, side = self._patches(sample)
        return patches, (patches * _SPREAD_SHARPNESS @ patches.T).softmax(dim=1), side

    def _new_support(self, sample: int, number: int) -> _Support:
        patches, side = self._patches(sample)
        shares = coverage(target_of(self._part, sample, number), side, patches.device)
        prototypes = functional.normalize(shares, p=1, dim=1).to(self._dtype) @ patches
        # Even a speck has one patch inside, and even a close-up one outside.
        inside = int((shares[0] >= 0.5).sum().clamp(1, side * side - 1))
        ordered = patches[shares[0].argsort(descending=True, stable=True)]
        return _Support(ordered, inside, functional.normalize(prototypes.float(), dim=-1))

    def _new_matches(self, query: int, sample: int, number: int) -> Tensor:
        """For object and ground: the best match, the mean vote, and the support's claims."""
        patches, inside, _ = self._support(sample, number)
        likeness = patches @ self._query(query)[0].T
        best = torch.stack([likeness[:inside].amax(dim=0), likeness[inside:].amax(dim=0)])
        strength = likeness.mul_(_MATCH_SHARPNESS).exp_()
        is_inside = torch.arange(len(patches), device=patches.device) < inside
        sides = functional.normalize(torch.stack([is_inside, ~is_inside]).float(), p=1, dim=1)
        weights = torch.cat([sides, sides / strength.mean(dim=1).float()]).to(self._dtype)
        return torch.cat([best, weights @ strength]).float()


def _relative(maps: Tensor) -> Tensor:
    return maps / maps.amax(dim=-1, keepdim=True).clamp(min=0.05)
