"""`decoder` for few-shot segmentation: convolutions that learn on base classes to read matches."""

from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from foldproof.baselines.backbones.features import FeatureMaps
from foldproof.baselines.cache.folds import CachedPart
from foldproof.baselines.devices import working_type
from foldproof.baselines.models.episode_segmenter import EpisodeSegmenter, target_of
from foldproof.baselines.models.matching import MAPS, Matcher
from foldproof.baselines.sampling import at_random
from foldproof.data.episodes import Episode
from foldproof.data.inputs import Statistics
from foldproof.utils.parallel import progress

_WIDTH = 32
# Of the training episodes in turn, as far as a class has the images.
_SHOTS = (1, 1, 1, 5)


class _Network(nn.Module):
    """From a matcher's maps [N, MAPS, h, w] to logits [N, h, w]."""

    mean: Tensor
    centre: Tensor
    scale: Tensor

    def __init__(self, statistics: Statistics) -> None:
        super().__init__()
        self.register_buffer("mean", torch.tensor(statistics.mean))
        self.register_buffer("centre", torch.zeros(MAPS, 1, 1))
        self.register_buffer("scale", torch.ones(MAPS, 1, 1))
        self.mix = nn.Conv2d(MAPS, _WIDTH, 1)
        self.blocks = nn.ModuleList(
            nn.Conv2d(_WIDTH, _WIDTH, 3, padding=reach, dilation=reach) for reach in (1, 2, 4)
        )
        self.logits = nn.Conv2d(_WIDTH, 1, 3, padding=1)

    def forward(self, maps: Tensor) -> Tensor:
        maps = (maps.float() - self.centre) / self.scale
        hidden = functional.gelu(self.mix(maps.contiguous(memory_format=torch.channels_last)))
        for block in self.blocks:
            hidden = hidden + functional.gelu(block(hidden))
        return self.logits(hidden)[:, 0]


class EpisodeDecoder(EpisodeSegmenter):
    checkpoints = 3

    def inputs(self, store: Path) -> FeatureMaps:
        return FeatureMaps(store, self.backbone, self.settings.size, depths=[1.0], views=1)

    def network(self, classes: int, statistics: Statistics) -> nn.Module:
        return _Network(statistics)

    def fit(self, network: nn.Module, part: CachedPart, on: torch.device) -> CachedPart:
        """Matching costs far more than decoding, so each episode's maps serve many steps."""
        assert isinstance(network, _Network)
        matcher, episodes = self._matcher(network, part, on), self._training_episodes(part)
        found = []
        with progress(len(episodes), "Matching episodes", "episode") as bar:
            for episode in episodes:
                found.append(matcher(episode).half().cpu().numpy())
                bar.update()
        maps = np.array(found)
        scale, centre = torch.std_mean(torch.from_numpy(maps[:, :, ::3, ::3]).float(), (0, 2, 3))
        network.centre.copy_(centre.view(-1, 1, 1))
        network.scale.copy_(scale.clamp(min=1e-4).view(-1, 1, 1))
        targets = np.array([target_of(part, each.query, each.classes[0]) for each in episodes])
        return CachedPart(maps, np.zeros(len(maps), int), targets)

    def _training_episodes(self, part: CachedPart) -> list[Episode]:
        candidates = part.candidates
        assert candidates is not None
        random = np.random.RandomState(int(torch.randint(1 << 31, ())))
        most = {number: candidates.most_shots(number) for number in candidates.require_able(1, 1)}
        episodes = [
            candidates.draw(random, asked, min(_SHOTS[at % len(_SHOTS)], most[asked]))
            for at, asked in enumerate(random.choice(list(most), self.settings.episodes).tolist())
        ]
        return sorted(episodes, key=lambda each: (each.classes, each.query))

    def batches(
        self, part: CachedPart, chance: torch.Generator, on: torch.device
    ) -> Iterator[tuple[Tensor, Tensor]]:
        batches = at_random(part, self.settings.batch_size, chance, on)
        for step, (maps, masks) in enumerate(batches):
            yield (maps.flip(-1), masks.flip(-1)) if step % 2 else (maps, masks)

    def outputs(
        self, network: nn.Module, part: CachedPart, on: torch.device
    ) -> Iterator[np.ndarray]:
        assert isinstance(network, _Network)
        matcher = self._matcher(network, part, on)

        # A small test part repeats its one-shot episodes.
        @lru_cache(256)
        def output(number: int, query: int, *supports: int) -> np.ndarray:
            maps = matcher(Episode([number], query, [list(supports)]))
            return network(maps[None])[0].float().sigmoid().cpu().numpy()

        return (output(number, query, *supports) for [number], query, [supports] in part.episodes)

    def _matcher(self, network: _Network, part: CachedPart, on: torch.device) -> Matcher:
        return Matcher(network.mean, part, working_type(on, self.is_heavy))


BASELINE = EpisodeDecoder
