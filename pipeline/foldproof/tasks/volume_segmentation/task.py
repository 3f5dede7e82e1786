"""`volume-segmentation`: structures in a 3D scan, scored for each case."""

from typing import Any

import numpy as np
import pandas as pd
from pydantic import NonNegativeFloat

from foldproof.data.annotations.masks import IGNORE_ID
from foldproof.data.annotations.overlays import Outlines
from foldproof.data.modalities.volume.nifti import Volume, read_volume
from foldproof.metrics.overlap import count_pixels, overlap
from foldproof.metrics.summary import DIGITS, mean_over_domains
from foldproof.metrics.surface import surface
from foldproof.tasks.base import ROW_KEYS, Statistic, TaskResult
from foldproof.tasks.segmentation.binary_masks import best_to_worst, found_or_missed
from foldproof.tasks.segmentation.task import FIGURES, mask_figures
from foldproof.tasks.semantic_segmentation.class_maps import ClassMapTask
from foldproof.tasks.subset import FoldSubset
from foldproof.tasks.volume_segmentation.predictions import VolumeFiles, grid_of
from foldproof.utils.errors import InputError
from foldproof.utils.settings import Settings


class VolumeScoring(Settings):
    surface_tolerance: NonNegativeFloat = 2.0


class VolumeSegmentation(ClassMapTask):
    metric = "dice"
    scoring_settings = VolumeScoring
    modality = "volume"
    prediction_format = VolumeFiles

    def parse_prediction(self, subset: FoldSubset, unit: Any, given: Any) -> np.ndarray:
        """A NIfTI image is placed by its affine, and a bare array lies as the scan's file does."""
        if hasattr(given, "affine"):
            volume = given if isinstance(given, Volume) else read_volume(given.to_bytes())
            if (given := volume.on_grid_of(grid := grid_of(subset, unit.sample_id))) is None:
                found, expected = (
                    f"{each.voxels.shape} voxels of {each.spacing.round(3)} mm, starting at "
                    f"{each.affine[:3, 3].round(1)} along {each.affine.diagonal()[:3].round(1)}"
                    for each in (volume, grid)
                )
                raise InputError(
                    f"{subset.name_of(unit)}: expected {expected}, found {found} [wrong-size]. "
                    "Resample the prediction to its scan, and save it with the scan's affine."
                )
        return super().parse_prediction(subset, unit, given)

    def row(self, subset: FoldSubset, unit: Any, answer: np.ndarray) -> dict[str, Any]:
        """The mean over the structures that are there or predicted, and each of them."""
        truth, spacing = subset.mask(unit.sample_id), grid_of(subset, unit.sample_id).spacing
        is_counted, structures = truth != IGNORE_ID, []
        for name, number in list(subset.manifest.class_ids.items())[1:]:
            marked, predicted = truth == number, (answer == number) & is_counted
            counts = count_pixels(marked, predicted)
            figures = {key: float(v) for key, v in overlap(*list(counts.values())[:3]).items()}
            figures |= surface(marked, predicted, self.scoring.surface_tolerance, spacing)
            structures.append({"class": name, **figures, **counts})
        table = pd.DataFrame(structures)
        present = table[table.tp + table.fp + table.fn > 0]
        both = [is_counted & (each > 0) & (each != IGNORE_ID) for each in (truth, answer)]
        at = int((both[0] | both[1]).sum(axis=(0, 1)).argmax())
        return {
            **(present if len(present) else table)[FIGURES].mean(),
            "structures": present.to_dict("records"),
            "outlines": Outlines.of(np.rot90(both[0][..., at]), np.rot90(both[1][..., at]), at),
        }

    def statistic(self, rows: pd.DataFrame) -> Statistic:
        dice, domains = rows.dice.to_numpy(), pd.factorize(rows.domain, sort=True)[0]
        return lambda weights: mean_over_domains(dice, domains, weights)

    def aggregate(self, rows: pd.DataFrame) -> TaskResult:
        cases = zip(rows[ROW_KEYS].to_dict("records"), rows.structures, strict=True)
        structures = pd.DataFrame(
            [keys | each for keys, own in cases for each in own],
            columns=[*ROW_KEYS, "class", *FIGURES, "tp", "fp", "fn"],
        )
        per_group = rows.groupby("group")[FIGURES].mean()
        metrics = {
            "headline": self.headline(rows),
            "pooled": mask_figures(rows),
            "per_group": {**per_group.mean(), "groups": len(per_group)},
            "folds": {name: mask_figures(each) for name, each in rows.groupby("fold", sort=False)},
            "domains": {n: mask_figures(e) | self.limits(e) for n, e in rows.groupby("domain")},
            "classes": {name: mask_figures(each) for name, each in structures.groupby("class")},
        }
        return TaskResult(
            metrics,
            rows[[*ROW_KEYS, *FIGURES]].round(DIGITS),
            {"structures": structures.round(DIGITS)},
            found_or_missed(structures, structures["class"]),
            best_to_worst(rows, rows.dice, rows.dice.map("Dice {:.3f}".format)),
        )
