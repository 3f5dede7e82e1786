"""Pictures. `manifest/scan.py` examines them, and `links/` searches among them."""

from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from foldproof.data.modalities.base import Modality
from foldproof.data.raw_files import RawFile

_MEASURES = ("red", "green", "blue", "grey_deviation", "saturation", "sharpness")


class ImageModality(Modality):
    noun = "image"
    searches = ("near", "sequences")

    def profile(self, samples: pd.DataFrame) -> dict[str, Any]:
        return {
            **{name: round(float(samples[name].mean()), 2) for name in _MEASURES},
            "median_width": int(samples.width.median()),
            "median_height": int(samples.height.median()),
            "cameras": samples.camera[samples.camera != ""].nunique(),
        }

    def about(self, sample: Any) -> dict[str, Any]:
        return {"size": np.array([sample.height, sample.width])}

    def load(self, file: RawFile) -> Image.Image:
        return file.image()

    def preview(self, file: RawFile, at: int | None = None) -> Image.Image:
        return file.image()


MEDIUM = ImageModality()
