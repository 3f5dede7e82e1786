"""`tfidf`: a linear model on words and pairs of words. The vocabulary is the training part's."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sklearn.feature_extraction.text import TfidfVectorizer
from torch import Tensor, nn

from foldproof.baselines.cache.contents import Texts
from foldproof.baselines.cache.folds import CachedPart
from foldproof.baselines.models.classifier import Classifier
from foldproof.baselines.models.linear_probe import blank_layer
from foldproof.data.inputs import Statistics

# A word, or one character of a script that is written without spaces.
_WORD = r"[\u3040-\u30ff\u3400-\u9fff\u0e00-\u0e7f]|[^\s!-/:-@\[-`{-~\u3000-\u30ff\u3400-\u9fff]+"


class _Network(nn.Module):
    """The terms are saved with the weights."""

    idf: Tensor

    def __init__(self, classes: int, most_terms: int) -> None:
        super().__init__()
        self.terms: list[str] = []
        self.register_buffer("idf", torch.zeros(most_terms))
        self.head = blank_layer(most_terms, classes)

    def get_extra_state(self) -> Tensor:
        return torch.frombuffer(bytearray(json.dumps(self.terms).encode()), dtype=torch.uint8)

    def set_extra_state(self, state: Tensor) -> None:
        self.terms = json.loads(state.numpy().tobytes())

    def forward(self, weights: Tensor) -> Tensor:
        return self.head(weights)


class _Dense:
    """Sparse rows, made dense a batch at a time."""

    def __init__(self, rows: Any) -> None:
        self._rows = rows

    def __len__(self) -> int:
        return self._rows.shape[0]

    def __getitem__(self, index: Any) -> np.ndarray:
        return self._rows[index].toarray()


class TfIdf(Classifier):
    is_heavy = False
    checkpoints = 10

    def inputs(self, store: Path) -> Texts:
        return Texts(store)

    def network(self, classes: int, statistics: Statistics) -> nn.Module:
        return _Network(classes, self.settings.vocabulary)

    def fit(self, network: nn.Module, part: CachedPart, on: torch.device) -> CachedPart:
        assert isinstance(network, _Network)
        # A model that goes on from an earlier step keeps the terms that its weights stand for.
        if not network.terms:
            fitted = _vectorizer(max_features=self.settings.vocabulary).fit(part.inputs[:])
            network.terms = fitted.get_feature_names_out().tolist()
            network.idf[: len(network.terms)] = torch.from_numpy(fitted.idf_)
        return _weighted(network, part)

    def outputs(
        self, network: nn.Module, part: CachedPart, on: torch.device
    ) -> Iterator[np.ndarray]:
        assert isinstance(network, _Network)
        return super().outputs(network, _weighted(network, part), on)


def _vectorizer(**more: Any) -> TfidfVectorizer:
    return TfidfVectorizer(
        token_pattern=_WORD, ngram_range=(1, 2), sublinear_tf=True, dtype=np.float32, **more
    )


def _weighted(network: _Network, part: CachedPart) -> CachedPart:
    vectorizer = _vectorizer(vocabulary=network.terms)
    vectorizer.idf_ = network.idf[: len(network.terms)].cpu().numpy()
    rows = vectorizer.transform(part.inputs[:])
    rows.resize(rows.shape[0], len(network.idf))
    inputs: Any = _Dense(rows)
    return part._replace(inputs=inputs)


BASELINE = TfIdf
