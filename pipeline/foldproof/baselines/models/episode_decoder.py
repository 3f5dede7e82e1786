"""`decoder` for few-shot segmentation: convolutions that turn match maps into a mask.

The maps know no class, so what is learnt on the base classes carries over to new ones.
"""

from collections.abc import Iterator
from functools import lru_cache
from itertools import cycle

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from foldproof.baselines.cache.folds import CachedPart
from foldproof.baselines.devices import compute_dtype
from foldproof.baselines.models.episode_segmenter import EpisodeSegmenter, query_mask
from foldproof.baselines.models.matching import N_MATCH_MAPS, Matcher
from foldproof.baselines.sampling import random_batches
from foldproof.data.episodes import Episode
from foldproof.data.inputs import Statistics
from foldproof.utils.parallel import progress

_HIDDEN_CHANNELS = 32
_DILATIONS = (1, 2, 4)
# Training episodes take these numbers of shots in turn, as far as their class has the images.
_SHOTS_CYCLE = (1, 1, 1, 5)
_CACHED_PREDICTIONS = 256


class _MatchDecoder(nn.Module):
    """Turns match maps [N, N_MATCH_MAPS, h, w] into logits [N, h, w]."""

    # The training part's mean feature, by which the matcher centres features.
    mean: Tensor
    # The mean and deviation of each match map over the training episodes.
    centre: Tensor
    scale: Tensor

    def __init__(self, statistics: Statistics) -> None:
        super().__init__()
        self.register_buffer("mean", torch.tensor(statistics.mean))
        self.register_buffer("centre", torch.zeros(N_MATCH_MAPS, 1, 1))
        self.register_buffer("scale", torch.ones(N_MATCH_MAPS, 1, 1))
        self.mix = nn.Conv2d(N_MATCH_MAPS, _HIDDEN_CHANNELS, 1)
        self.blocks = nn.ModuleList(
            nn.Conv2d(_HIDDEN_CHANNELS, _HIDDEN_CHANNELS, 3, padding=dilation, dilation=dilation)
            for dilation in _DILATIONS
        )
        self.logits = nn.Conv2d(_HIDDEN_CHANNELS, 1, 3, padding=1)

    def fit_standardization(self, maps: np.ndarray) -> None:
        """Set `centre` and `scale` from every ninth patch of the training episodes' maps."""
        std, mean = torch.std_mean(torch.from_numpy(maps[:, :, ::3, ::3]).float(), (0, 2, 3))
        self.centre.copy_(mean.view(-1, 1, 1))
        self.scale.copy_(std.clamp(min=1e-4).view(-1, 1, 1))

    def forward(self, maps: Tensor) -> Tensor:
        maps = (maps.float() - self.centre) / self.scale
        hidden = functional.gelu(self.mix(maps.contiguous(memory_format=torch.channels_last)))
        for block in self.blocks:
            hidden = hidden + functional.gelu(block(hidden))
        return self.logits(hidden)[:, 0]


class EpisodeDecoder(EpisodeSegmenter):
    """Matches each query against its supports, and decodes the match maps into a mask."""

    n_checkpoints = 3

    def build_network(self, n_classes: int, statistics: Statistics) -> nn.Module:
        return _MatchDecoder(statistics)

    def fit(self, network: nn.Module, part: CachedPart, device: torch.device) -> CachedPart:
        """Draw the training episodes, and return their match maps and their queries' masks.

        Matching costs far more than decoding, so each episode's maps serve many steps.
        """
        assert isinstance(network, _MatchDecoder)
        matcher = self._new_matcher(network, part, device)
        episodes = _draw_training_episodes(part, self.settings.episodes)
        maps_by_episode = []
        with progress(len(episodes), "Matching episodes", "episode") as bar:
            for episode in episodes:
                maps_by_episode.append(matcher(episode).half().cpu().numpy())
                bar.update()
        maps = np.array(maps_by_episode)
        network.fit_standardization(maps)
        masks = np.array([query_mask(part, episode) for episode in episodes])
        return CachedPart(inputs=maps, domains=np.zeros(len(maps), int), targets=masks)

    def training_batches(
        self, part: CachedPart, generator: torch.Generator, device: torch.device
    ) -> Iterator[tuple[Tensor, Tensor]]:
        """Yield random batches, and mirror every second one."""
        batches = random_batches(part, self.settings.batch_size, generator, device)
        for step, (maps, masks) in enumerate(batches):
            yield (maps.flip(-1), masks.flip(-1)) if step % 2 else (maps, masks)

    def predict(
        self, network: nn.Module, part: CachedPart, device: torch.device
    ) -> Iterator[np.ndarray]:
        assert isinstance(network, _MatchDecoder)
        matcher = self._new_matcher(network, part, device)

        # A small test part repeats its one-shot episodes.
        @lru_cache(_CACHED_PREDICTIONS)
        def predict_episode(class_index: int, query: int, supports: tuple[int, ...]) -> np.ndarray:
            maps = matcher(Episode([class_index], query, [list(supports)]))
            return network(maps[None])[0].float().sigmoid().cpu().numpy()

        for [class_index], query, [supports] in part.episodes:
            yield predict_episode(class_index, query, tuple(supports))

    def _new_matcher(
        self, network: _MatchDecoder, part: CachedPart, device: torch.device
    ) -> Matcher:
        return Matcher(network.mean, part, compute_dtype(device, self.is_compute_heavy))


def _draw_training_episodes(part: CachedPart, n_episodes: int) -> list[Episode]:
    """Draw episodes from torch's global seed, and sort them so that a matcher can reuse work."""
    candidates = part.candidates
    assert candidates is not None
    rng = np.random.RandomState(int(torch.randint(1 << 31, ())))
    usable_classes = candidates.require_usable_classes(1, 1)
    max_shots = {
        class_index: candidates.max_shots_for(class_index) for class_index in usable_classes
    }
    classes = rng.choice(usable_classes, n_episodes).tolist()
    episodes = [
        candidates.draw(rng, class_index, min(shots, max_shots[class_index]))
        for class_index, shots in zip(classes, cycle(_SHOTS_CYCLE), strict=False)
    ]
    return sorted(episodes, key=lambda episode: (episode.classes, episode.query))


BASELINE = EpisodeDecoder
