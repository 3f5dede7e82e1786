"""The settings of each model: a benchmark's `baseline` section of params.yaml."""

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

ImageSide = Annotated[int, Field(ge=16, le=2048)]


class NoModel(Settings):
    """No baseline: the pipeline stops at the checked split."""

    model: Literal["none"]
    """`none` trains nothing. The section's other keys may stay, and are not read."""


class ModelSettings(Settings):
    """The settings that every model has."""

    # The module whose `BASELINE` is the model's class: the name of a file in
    # `foldproof.baselines.models`, or a full dotted path such as `my_package.my_model`.
    module: ClassVar[str]
    # The modality of the samples that the model reads.
    modality: ClassVar[str]

    model: str
    """The model to train and evaluate. The default is the first model of the benchmark's task."""
    weights: str | None = None
    """A folder of weights to evaluate in place of training: a copy of `data/models/<benchmark>`."""
    seeds: Annotated[list[NonNegativeInt], BeforeValidator(as_list)] = Field([0], min_length=1)
    """The random seeds to train with. Several repeat the training, and add a standard error."""

    @field_validator("seeds")
    @classmethod
    def _require_distinct_seeds(cls, seeds: list[int]) -> list[int]:
        if len(set(seeds)) < len(seeds):
            raise ValueError(f"expected each seed once, found {seeds}.")
        return seeds


class BackboneSettings(ModelSettings):
    """The settings of every model that reads images through a backbone network."""

    modality = "image"

    backbone: str = "facebook/dinov2-small"
    """A model on the Hugging Face hub, a folder written by `save_pretrained`, or `tiny`, an
    untrained network for demos."""
    revision: str | None = None
    """The branch, tag or commit of a backbone on the hub. A copy on disk is preferred to a newer
    upload."""
    size: ImageSide = 224
    """The side, in pixels, of the square that every image is resized to."""


class TrainedSettings(ModelSettings):
    """The settings of every model that learns by gradient descent, with AdamW."""

    steps: PositiveInt
    """The number of training steps. The checkpoint with the best validation score is kept."""
    batch_size: PositiveInt
    """The number of samples, or episodes, in each training step."""
    learning_rate: PositiveFloat
    """The learning rate of the first step. It falls to 0 along a cosine."""
    weight_decay: NonNegativeFloat = 0.0
    """AdamW's weight decay."""


class LinearProbeSettings(TrainedSettings, BackboneSettings):
    """Classifies images with one linear layer on the features of a frozen backbone."""

    module = "linear_probe"

    model: Literal["linear-probe"] = "linear-probe"
    """`linear-probe` chooses this model."""
    # These defaults were chosen on validation, with benchmarks/probe_defaults.py.
    normalization: Literal["fixed", "fitted"] = "fitted"
    """`fitted` standardises each feature by its mean and deviation in the fold's training part.
    `fixed` takes the features as the backbone gives them."""
    steps: PositiveInt = 2000
    batch_size: PositiveInt = 256
    learning_rate: PositiveFloat = 3e-3
    weight_decay: NonNegativeFloat = 1.0


class FineTuneSettings(TrainedSettings, BackboneSettings):
    """Classifies images by training the whole backbone and a linear layer, with cross-entropy."""

    module = "fine_tune"

    model: Literal["fine-tune"] = "fine-tune"
    """`fine-tune` chooses this model."""
    backbone: str = "microsoft/resnet-50"
    normalization: Literal["fixed", "fitted"] = "fixed"
    """How pixels are standardised: `fixed` by the backbone's own constants, or `fitted` by the
    mean and deviation of the fold's training images."""
    steps: PositiveInt = 5000
    batch_size: PositiveInt = 96
    learning_rate: PositiveFloat = 5e-5
    augment: bool = True
    """Whether training images are cropped, mirrored and recoloured at random."""


class MaskDecoderSettings(TrainedSettings, BackboneSettings):
    """Predicts a binary mask with three convolutions on the feature maps of a frozen backbone."""

    module = "mask_decoder"

    model: Literal["decoder"] = "decoder"
    """`decoder` chooses this model."""
    size: ImageSide = 336
    views: int = Field(4, ge=1, le=4)
    """How many rotated or mirrored views of each image to train on and to average predictions
    over. Use 1 where up and down matter, or to save time and disk."""
    steps: PositiveInt = 1500
    batch_size: PositiveInt = 8
    learning_rate: PositiveFloat = 3e-3
    weight_decay: NonNegativeFloat = 0.05
    dice_weight: NonNegativeFloat = 1.0
    """The weight of the Dice loss, which is added to the cross-entropy."""


class MaskFineTuneSettings(TrainedSettings, BackboneSettings):
    """Predicts a binary mask with the layers of `decoder`, and trains the backbone too.

    A pretrained backbone learns at a fiftieth of the learning rate.
    """

    module = "mask_fine_tune"

    model: Literal["fine-tune"] = "fine-tune"
    """`fine-tune` chooses this model."""
    size: ImageSide = 336
    normalization: Literal["fixed", "fitted"] = "fixed"
    """How pixels are standardised: `fixed` by the backbone's own constants, or `fitted` by the
    mean and deviation of the fold's training images."""
    steps: PositiveInt = 2000
    batch_size: PositiveInt = 16
    learning_rate: PositiveFloat = 1e-3
    weight_decay: NonNegativeFloat = 0.05
    dice_weight: NonNegativeFloat = 1.0
    """The weight of the Dice loss, which is added to the cross-entropy."""
    augment: bool = True
    """Whether training images are cropped, mirrored and recoloured at random. Each mask moves
    with its image."""


class PrototypeSettings(BackboneSettings):
    """Gives a query the class whose supports' mean feature is nearest by cosine.

    The backbone is frozen, and nothing is trained.
    """

    module = "prototype"

    model: Literal["prototype"] = "prototype"
    """`prototype` chooses this model."""


class MaskPrototypeSettings(PrototypeSettings):
    """Segments a query by comparing each patch with the mean feature under the supports' masks.

    The backbone is frozen, and nothing is trained.
    """

    module = "mask_prototype"

    size: ImageSide = 448


class EpisodeDecoderSettings(TrainedSettings, BackboneSettings):
    """Segments a query with five convolutions on maps of how its patches match the supports.

    The backbone is frozen, and the convolutions learn on episodes of the base classes.
    """

    module = "episode_decoder"

    model: Literal["decoder"] = "decoder"
    """`decoder` chooses this model."""
    size: ImageSide = 448
    episodes: PositiveInt = 1600
    """The number of training episodes. They are drawn once, and each serves many steps."""
    steps: PositiveInt = 1500
    batch_size: PositiveInt = 8
    learning_rate: PositiveFloat = 3e-3
    weight_decay: NonNegativeFloat = 0.05
    dice_weight: NonNegativeFloat = 1.0
    """The weight of the Dice loss, which is added to the cross-entropy."""


class ClassDecoderSettings(TrainedSettings, BackboneSettings):
    """Predicts each pixel's class with three convolutions on a frozen backbone's feature maps."""

    module = "class_decoder"

    model: Literal["decoder"] = "decoder"
    """`decoder` chooses this model."""
    size: ImageSide = 448
    steps: PositiveInt = 800
    batch_size: PositiveInt = 4
    learning_rate: PositiveFloat = 5e-3
    weight_decay: NonNegativeFloat = 0.05
    dice_weight: NonNegativeFloat = 1.0
    """The weight of the Dice loss, which is added to the cross-entropy. In it, a rare class counts
    as much as a common one."""


class RetrievalSettings(BackboneSettings):
    """Embeds a person by the frozen features of four horizontal stripes of the image.

    Fisher's discriminant, fitted on the training people, keeps up to 256 directions of them.
    """

    module = "retrieval"

    model: Literal["retrieval"] = "retrieval"
    """`retrieval` chooses this model."""
    shrinkage: NonNegativeFloat = 1.0
    """How strongly the discriminant is regularised: this multiple of the mean variance within a
    person is added to each feature's own."""


class _LinearModelSettings(TrainedSettings):
    """The settings that the linear models on rows and on signals share."""

    normalization: Literal["fitted"] = "fitted"
    """Always `fitted`: each input is standardised by its mean and deviation in the fold's training
    part."""
    steps: PositiveInt = 1000
    batch_size: PositiveInt = 256
    learning_rate: PositiveFloat = 1e-2
    weight_decay: NonNegativeFloat = 0.1


class LinearSettings(_LinearModelSettings):
    """Classifies rows of numbers with one linear layer. A missing value counts as the mean."""

    module = "linear"
    modality = "values"

    model: Literal["linear"] = "linear"
    """`linear` chooses this model."""


class SpectralSettings(_LinearModelSettings):
    """Classifies signals with one linear layer on each channel's level and log power spectrum."""

    module = "spectral"
    modality = "signal"

    model: Literal["spectral"] = "spectral"
    """`spectral` chooses this model."""
    frame: int = Field(256, ge=8, le=65536)
    """The number of consecutive values in each window of the Fourier transform."""
    bands: int = Field(16, ge=1, le=512)
    """The number of frequency bands, which widen with the frequency. A short `frame` may allow
    fewer."""
    stretches: int = Field(5, ge=1, le=100)
    """The number of stretches of time in which each band's power is measured."""


class TfIdfSettings(TrainedSettings):
    """Classifies texts with one linear layer on the TF-IDF weights of words and pairs of words."""

    module = "tfidf"
    modality = "text"

    model: Literal["tfidf"] = "tfidf"
    """`tfidf` chooses this model."""
    vocabulary: int = Field(20_000, ge=1, le=1_000_000)
    """The most terms to keep: the commonest words and pairs in the fold's training part."""
    steps: PositiveInt = 500
    batch_size: PositiveInt = 128
    learning_rate: PositiveFloat = 2e-2


def baseline_settings_type(models: Sequence[type[ModelSettings]]) -> Any:
    """Return the type of a `baseline` section that names one of `models`, by default the first."""
    default_model = models[0].model_fields["model"].default if models else "none"

    def fill_in_model(section: Any) -> Any:
        if not isinstance(section, dict):
            return section
        if section.get("model") == "none":
            # Switching a model off should not mean deleting its settings.
            return {"model": "none"}
        return {"model": default_model, **section}

    if not models:
        return Annotated[NoModel, BeforeValidator(fill_in_model)]
    union = reduce(or_, [*models, NoModel])
    return Annotated[union, Field(discriminator="model"), BeforeValidator(fill_in_model)]
