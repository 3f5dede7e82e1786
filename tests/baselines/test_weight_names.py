"""Saved weights are keyed by attribute names, so a renamed attribute would make them unreadable."""

from pathlib import Path

import pytest

from foldproof.baselines import baseline_class, settings
from foldproof.baselines.backbones.files import find_backbone
from foldproof.data.inputs import Statistics

MASK_HEAD = (
    "mean std never_empty project settle.0 blocks.0.0 blocks.0.1 blocks.1.0 blocks.1.1 logits"
)
TINY_BACKBONE = " ".join(f"layers.{index}" for index in (0, 1, 3, 4, 6, 7, 9, 10))
LAYER_TENSORS = {"weight", "bias", "running_mean", "running_var", "num_batches_tracked"}


def under(prefix, names):
    return " ".join(f"{prefix}.{name}" for name in names.split())


SAVED_NAMES = {
    settings.LinearProbeSettings: "0.mean 0.std 1",
    settings.LinearSettings: "0.mean 0.std 1",
    settings.SpectralSettings: "0.mean 0.std 2",
    settings.TfIdfSettings: "idf _extra_state head",
    settings.FineTuneSettings: f"0.mean 0.std {under('1', TINY_BACKBONE)} 2",
    settings.MaskDecoderSettings: MASK_HEAD,
    settings.ClassDecoderSettings: MASK_HEAD,
    settings.MaskFineTuneSettings: (
        f"normalize.mean normalize.std {under('body', TINY_BACKBONE)} {under('head', MASK_HEAD)}"
    ),
    settings.EpisodeDecoderSettings: "mean centre scale mix blocks.0 blocks.1 blocks.2 logits",
    settings.PrototypeSettings: "mean std",
    settings.MaskPrototypeSettings: "mean std",
    settings.RetrievalSettings: "mean std projection",
}


@pytest.mark.parametrize("settings_class", SAVED_NAMES)
def test_layers_and_buffers_keep_the_names_of_released_weights(settings_class):
    model_settings = settings_class()
    baseline = baseline_class(model_settings)(model_settings, find_backbone("tiny", Path()))
    network = baseline.build_network(2, Statistics([0.0] * 3, [1.0] * 3))
    names = set()
    for key in network.state_dict():
        layer, _, tensor = key.rpartition(".")
        names.add(layer if tensor in LAYER_TENSORS else key)
    assert names == set(SAVED_NAMES[settings_class].split())
