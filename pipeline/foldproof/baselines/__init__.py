"""Reference models. Importing this package does not import torch."""

from importlib import import_module

from foldproof.baselines.base import Baseline
from foldproof.baselines.settings import ModelSettings


def baseline_class(settings: ModelSettings) -> type[Baseline]:
    return import_module(f"{__name__}.models.{settings.module}").BASELINE
