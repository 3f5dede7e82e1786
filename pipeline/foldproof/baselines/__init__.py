"""Reference models, and the loop that trains them. Importing this package does not import torch."""

from importlib import import_module

from foldproof.baselines.base import Baseline
from foldproof.baselines.settings import ModelSettings


def baseline_class(settings: ModelSettings) -> type[Baseline]:
    """Import the module that `settings.module` names, and return its `BASELINE` class.

    A name with a dot is a full module path, so a model can live outside this package. Any other
    name is a file in `foldproof.baselines.models`.
    """
    is_full_path = "." in settings.module
    path = settings.module if is_full_path else f"{__name__}.models.{settings.module}"
    return import_module(path).BASELINE
