"""A benchmark's `baseline` section of params.yaml."""

from collections.abc import Sequence
from functools import reduce
from operator import or_
from typing import Annotated, Any, ClassVar, Literal

from pydantic import (
    BeforeValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    field_validator,
)

from foldproof.utils.settings import Settings, as_list

Side = Annotated[int, Field(ge=16, le=2048)]


class NoModel(Settings):
    model: Literal["none"]


class ModelSettings(Settings):
    # The file in this package that holds the model.
    module: ClassVar[str]
    modality: ClassVar[str]
    model: str
    weights: str | None = None
    seeds: Annotated[list[NonNegativeInt], BeforeValidator(as_list)] = Field([0], min_length=1)

    @field_validator("seeds")
    @classmethod
    def _each_seed_once(cls, seeds: list[int]) -> list[int]:
        if len(set(seeds)) < len(seeds):
            raise ValueError(f"expected each seed once, found {seeds}.")
        return seeds


class BackboneSettings(ModelSettings):
    modality = "image"
    backbone: str = "facebook/dinov2-small"
    revision: str | None = None
    size: Side = 224


class TrainedSettings(ModelSettings):
    steps: PositiveInt
    batch_size: PositiveInt
    learning_rate: PositiveFloat
    weight_decay: NonNegativeFloat = 0.0


class LinearProbeSettings(TrainedSettings, BackboneSettings):
    module = "linear_probe"
    model: Literal["linear-probe"] = "linear-probe"
    # Chosen on validation, with benchmarks/probe_defaults.py.
    normalization: Literal["fixed", "fitted"] = "fitted"
    steps: PositiveInt = 2000
    batch_size: PositiveInt = 256
    learning_rate: PositiveFloat = 3e-3
    weight_decay: NonNegativeFloat = 1.0


class FineTuneSettings(TrainedSettings, BackboneSettings):
    module = "fine_tune"
    model: Literal["fine-tune"] = "fine-tune"
    backbone: str = "microsoft/resnet-50"
    normalization: Literal["fixed", "fitted"] = "fixed"
    steps: PositiveInt = 5000
    batch_size: PositiveInt = 96
    learning_rate: PositiveFloat = 5e-5
    augment: bool = True


class MaskDecoderSettings(TrainedSettings, BackboneSettings):
    module = "mask_decoder"
    model: Literal["decoder"] = "decoder"
    size: Side = 336
    views: int = Field(4, ge=1, le=4)
    steps: PositiveInt = 1500
    batch_size: PositiveInt = 8
    learning_rate: PositiveFloat = 3e-3
    weight_decay: NonNegativeFloat = 0.05
    dice_weight: NonNegativeFloat = 1.0


class MaskFineTuneSettings(TrainedSettings, BackboneSettings):
    module = "mask_fine_tune"
    model: Literal["fine-tune"] = "fine-tune"
    size: Side = 336
    normalization: Literal["fixed", "fitted"] = "fixed"
    steps: PositiveInt = 2000
    batch_size: PositiveInt = 16
    learning_rate: PositiveFloat = 1e-3
    weight_decay: NonNegativeFloat = 0.05
    dice_weight: NonNegativeFloat = 1.0
    augment: bool = True


class PrototypeSettings(BackboneSettings):
    module = "prototype"
    model: Literal["prototype"] = "prototype"


class MaskPrototypeSettings(PrototypeSettings):
    module = "mask_prototype"
    size: Side = 448


class EpisodeDecoderSettings(TrainedSettings, BackboneSettings):
    module = "episode_decoder"
    model: Literal["decoder"] = "decoder"
    size: Side = 448
    episodes: PositiveInt = 1600
    steps: PositiveInt = 1500
    batch_size: PositiveInt = 8
    learning_rate: PositiveFloat = 3e-3
    weight_decay: NonNegativeFloat = 0.05
    dice_weight: NonNegativeFloat = 1.0


class ClassDecoderSettings(TrainedSettings, BackboneSettings):
    module = "class_decoder"
    model: Literal["decoder"] = "decoder"
    size: Side = 448
    steps: PositiveInt = 800
    batch_size: PositiveInt = 4
    learning_rate: PositiveFloat = 5e-3
    weight_decay: NonNegativeFloat = 0.05
    dice_weight: NonNegativeFloat = 1.0


class RetrievalSettings(BackboneSettings):
    module = "retrieval"
    model: Literal["retrieval"] = "retrieval"
    shrinkage: NonNegativeFloat = 1.0


class _LinearSettings(TrainedSettings):
    normalization: Literal["fitted"] = "fitted"
    steps: PositiveInt = 1000
    batch_size: PositiveInt = 256
    learning_rate: PositiveFloat = 1e-2
    weight_decay: NonNegativeFloat = 0.1


class LinearSettings(_LinearSettings):
    module = "linear"
    modality = "values"
    model: Literal["linear"] = "linear"


class SpectralSettings(_LinearSettings):
    module = "spectral"
    modality = "signal"
    model: Literal["spectral"] = "spectral"
    frame: int = Field(256, ge=8, le=65536)
    bands: int = Field(16, ge=1, le=512)
    stretches: int = Field(5, ge=1, le=100)


class TfIdfSettings(TrainedSettings):
    module = "tfidf"
    modality = "text"
    model: Literal["tfidf"] = "tfidf"
    vocabulary: int = Field(20_000, ge=1, le=1_000_000)
    steps: PositiveInt = 500
    batch_size: PositiveInt = 128
    learning_rate: PositiveFloat = 2e-2


def baseline_settings_type(models: Sequence[type[ModelSettings]]) -> Any:
    """The type of a `baseline` section that names one of `models`, by default the first."""
    default = models[0].model_fields["model"].default if models else "none"

    def with_model(given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        # Switching a model off should not mean deleting its settings.
        return {"model": "none"} if given.get("model") == "none" else {"model": default, **given}

    if not models:
        return Annotated[NoModel, BeforeValidator(with_model)]
    either = reduce(or_, [*models, NoModel])
    return Annotated[either, Field(discriminator="model"), BeforeValidator(with_model)]
