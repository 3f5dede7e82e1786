"""`tfidf`: a linear model on words and pairs of words. The vocabulary is the training part's."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sklearn.feature_extraction.text import TfidfVectorizer
from torch import Tensor, nn

from foldproof.baselines.cache.folds import CachedPart
from foldproof.baselines.cache.texts_and_rows import Texts
from foldproof.baselines.models.classifier import Classifier
from foldproof.baselines.models.layers import zero_initialized_linear
from foldproof.data.inputs import Statistics

_TOKEN_PATTERN = (
    # One character of a script that is written without spaces: kana, Chinese or Thai.
    r"[\u3040-\u30ff\u3400-\u9fff\u0e00-\u0e7f]"
    # Or a word: a run without spaces, punctuation, kana or Chinese.
    r"|[^\s!-/:-@\[-`{-~\u3000-\u30ff\u3400-\u9fff]+"
)


class _TfIdfNetwork(nn.Module):
    """A linear layer on TF-IDF vectors. Its terms and their `idf` are saved with the weights."""

    idf: Tensor

    def __init__(self, n_classes: int, max_terms: int) -> None:
        super().__init__()
        self.terms: list[str] = []
        self.register_buffer("idf", torch.zeros(max_terms))
        self.head = zero_initialized_linear(max_terms, n_classes)

    def get_extra_state(self) -> Tensor:
        """Return the terms as bytes of JSON, because safetensors holds nothing but tensors."""
        return torch.frombuffer(bytearray(json.dumps(self.terms).encode()), dtype=torch.uint8)

    def set_extra_state(self, state: Tensor) -> None:
        self.terms = json.loads(state.numpy().tobytes())

    def forward(self, vectors: Tensor) -> Tensor:
        return self.head(vectors)


class _SparseRows:
    """A sparse matrix that is indexed like an array, so that only a batch at a time is dense."""

    def __init__(self, matrix: Any) -> None:
        self._matrix = matrix

    def __len__(self) -> int:
        return self._matrix.shape[0]

    def __getitem__(self, index: slice | np.ndarray) -> np.ndarray:
        return self._matrix[index].toarray()


class TfIdf(Classifier):
    """A linear classifier of texts."""

    is_compute_heavy = False
    n_checkpoints = 10

    def inputs(self, store: Path) -> Texts:
        return Texts(store)

    def build_network(self, n_classes: int, statistics: Statistics) -> nn.Module:
        return _TfIdfNetwork(n_classes, self.settings.vocabulary)

    def fit(self, network: nn.Module, part: CachedPart, device: torch.device) -> CachedPart:
        """Fit the vocabulary, and return the part with its texts as TF-IDF vectors."""
        assert isinstance(network, _TfIdfNetwork)
        # A model that continues an earlier fold's keeps the terms that its weights stand for.
        if not network.terms:
            vectorizer = _new_vectorizer(max_features=self.settings.vocabulary).fit(part.inputs[:])
            network.terms = vectorizer.get_feature_names_out().tolist()
            network.idf[: len(network.terms)] = torch.from_numpy(vectorizer.idf_)
        return _vectorize(network, part)

    def predict(
        self, network: nn.Module, part: CachedPart, device: torch.device
    ) -> Iterator[np.ndarray]:
        assert isinstance(network, _TfIdfNetwork)
        return super().predict(network, _vectorize(network, part), device)


def _new_vectorizer(**options: Any) -> TfidfVectorizer:
    return TfidfVectorizer(
        token_pattern=_TOKEN_PATTERN,
        ngram_range=(1, 2),
        sublinear_tf=True,
        dtype=np.float32,
        **options,
    )


def _vectorize(network: _TfIdfNetwork, part: CachedPart) -> CachedPart:
    """Replace a part's texts by their TF-IDF vectors over the network's terms."""
    vectorizer = _new_vectorizer(vocabulary=network.terms)
    vectorizer.idf_ = network.idf[: len(network.terms)].cpu().numpy()
    matrix = vectorizer.transform(part.inputs[:])
    # The training part may have had fewer terms than the network has room for.
    matrix.resize(matrix.shape[0], len(network.idf))
    vectors: Any = _SparseRows(matrix)
    return part._replace(inputs=vectors)


BASELINE = TfIdf
