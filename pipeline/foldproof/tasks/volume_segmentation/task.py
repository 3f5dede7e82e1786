"""The `volume-segmentation` task: outline one or more structures in each 3D scan."""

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
from foldproof.tasks.base import ROW_KEYS, ScoreRow, Statistic, TaskResult
from foldproof.tasks.class_maps import ClassMapTask
from foldproof.tasks.reporting import (
    MASK_METRICS,
    best_median_worst_cases,
    mask_confusion,
    mean_mask_metrics,
    mean_mask_metrics_per_group,
)
from foldproof.tasks.subset import FoldSubset, Unit
from foldproof.tasks.volume_segmentation.predictions import VolumeFiles, scan_grid
from foldproof.utils.errors import InputError
from foldproof.utils.settings import Settings


class VolumeScoring(Settings):
    """How 3D masks are scored."""

    surface_tolerance: NonNegativeFloat = 2.0
    """For surface Dice: how far apart, in millimetres, two surfaces may lie and still agree."""


class VolumeSegmentation(ClassMapTask):
    """Outline one or more structures in each 3D scan. Each class but the background is one.

    A prediction is a NIfTI image, or an array of class ids with the axes of the scan's file. The
    headline is Dice, averaged over a scan's structures, then a domain's scans, and then domains.
    """

    metric = "dice"
    modality = "volume"
    scoring_settings = VolumeScoring
    prediction_format = VolumeFiles

    def parse_prediction(self, subset: FoldSubset, unit: Unit, prediction: Any) -> np.ndarray:
        """Return class ids on the scan's grid. A NIfTI image is reoriented by its affine."""
        if not hasattr(prediction, "affine"):
            return super().parse_prediction(subset, unit, prediction)
        is_decoded = isinstance(prediction, Volume)
        volume = prediction if is_decoded else read_volume(prediction.to_bytes())
        grid = scan_grid(subset, unit.sample_id)
        voxels = volume.with_whole_labels().on_grid_of(grid)
        if voxels is None:
            raise InputError(
                f"{subset.name_of(unit)}: expected {_describe_grid(grid)}, found "
                f"{_describe_grid(volume)} [wrong-size]. Resample the prediction to its scan, and "
                "save it with the scan's affine."
            )
        return super().parse_prediction(subset, unit, voxels)

    def score_unit(self, subset: FoldSubset, unit: Unit, prediction: np.ndarray) -> ScoreRow:
        """Score each structure that is present or predicted, and average over those."""
        truth = subset.mask(unit.sample_id)
        spacing = scan_grid(subset, unit.sample_id).spacing
        is_counted = truth != IGNORE_ID
        _background, *structure_classes = subset.manifest.class_ids.items()
        structure_rows = []
        for name, class_id in structure_classes:
            is_predicted = (prediction == class_id) & is_counted
            scores = self._score_structure(truth == class_id, is_predicted, spacing)
            structure_rows.append({"class": name, **scores})
        structures = pd.DataFrame(structure_rows)
        present = structures[structures.tp + structures.fp + structures.fn > 0]
        # With nothing present or predicted, every structure is rightly empty.
        averaged = present if len(present) else structures
        return {
            **averaged[MASK_METRICS].mean(),
            "structures": present.to_dict("records"),
            "overlay": _outline_fullest_slice(truth, prediction, is_counted),
        }

    def statistic(self, rows: pd.DataFrame) -> Statistic:
        dice = rows.dice.to_numpy()
        domains, _ = pd.factorize(rows.domain, sort=True)
        return lambda weights: mean_over_domains(dice, domains, weights)

    def aggregate(self, rows: pd.DataFrame) -> TaskResult:
        structures = _structure_table(rows)
        metrics = {
            "headline": self.headline(rows),
            "pooled": mean_mask_metrics(rows),
            "per_group": mean_mask_metrics_per_group(rows),
            "folds": {
                name: mean_mask_metrics(fold) for name, fold in rows.groupby("fold", sort=False)
            },
            "domains": {
                name: mean_mask_metrics(domain) | self.confidence_interval(domain)
                for name, domain in rows.groupby("domain")
            },
            "classes": {
                name: mean_mask_metrics(class_rows)
                for name, class_rows in structures.groupby("class")
            },
        }
        return TaskResult(
            metrics,
            rows[[*ROW_KEYS, *MASK_METRICS]].round(DIGITS),
            tables={"structures": structures.round(DIGITS)},
            plots={"found": mask_confusion(structures, structures["class"])},
            cases=best_median_worst_cases(rows, rows.dice, rows.dice.map("Dice {:.3f}".format)),
        )

    def _score_structure(
        self, truth: np.ndarray, prediction: np.ndarray, spacing: np.ndarray
    ) -> dict[str, float]:
        """Return the `MASK_METRICS` and the voxel counts of two boolean masks."""
        if truth.shape[2] == 1:
            # In a single slice every voxel would lie on the surface.
            truth, prediction, spacing = truth[..., 0], prediction[..., 0], spacing[:2]
        counts = count_pixels(truth, prediction)
        ratios = overlap(counts["tp"], counts["fp"], counts["fn"])
        return {
            **{name: float(value) for name, value in ratios.items()},
            **surface(truth, prediction, self.scoring.surface_tolerance, spacing),
            **counts,
        }


def _describe_grid(volume: Volume) -> str:
    return (
        f"{volume.voxels.shape} voxels of {volume.spacing.round(3)} mm, starting at "
        f"{volume.affine[:3, 3].round(1)} along {volume.affine.diagonal()[:3].round(1)}"
    )


def _outline_fullest_slice(
    truth: np.ndarray, prediction: np.ndarray, is_counted: np.ndarray
) -> Outlines:
    """Outline both foregrounds, on the slice along the last axis that has the most of them."""
    in_truth = is_counted & (truth > 0)
    in_prediction = is_counted & (prediction > 0) & (prediction != IGNORE_ID)
    index = int((in_truth | in_prediction).sum(axis=(0, 1)).argmax())
    return Outlines.of(np.rot90(in_truth[..., index]), np.rot90(in_prediction[..., index]), index)


def _structure_table(rows: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each structure of each scan."""
    scans = zip(rows[ROW_KEYS].to_dict("records"), rows.structures, strict=True)
    return pd.DataFrame(
        [keys | structure for keys, structures in scans for structure in structures],
        columns=[*ROW_KEYS, "class", *MASK_METRICS, "tp", "fp", "fn"],
    )
