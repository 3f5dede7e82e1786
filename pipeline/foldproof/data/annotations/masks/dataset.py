"""Giving labelled rows their converted masks, and each class its area."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from foldproof.data.annotations.masks.convert import NO_MASK, Job, convert_masks
from foldproof.data.annotations.masks.files import mask_names
from foldproof.data.annotations.masks.mask_values import MaskDecoding
from foldproof.data.manifest.labels import LabelledSamples
from foldproof.data.manifest.settings import DatasetSettings
from foldproof.data.manifest.tables import AREA_COLUMNS


def with_masks(
    labels: LabelledSamples, settings: DatasetSettings, raw: Path, folder: Path
) -> LabelledSamples:
    """Write each sample's mask into `folder`. One without a usable mask is excluded."""
    samples, classes = labels.samples.set_index("sample_id"), labels.classes.canonical_name.tolist()
    wanted = samples[(samples.err == "") & (samples.excluded == "")]
    paired = wanted[wanted.annotation != ""]
    legends = {
        row.source: row.annotation_data.legend
        for row in paired.drop_duplicates("source").itertuples()
    }
    readings = {
        source.display_name: (
            MaskDecoding.of_legend(legend, classes)
            if (legend := legends.get(source.display_name))
            else MaskDecoding.of(source.mask_values, classes),
            source.mask_frame,
        )
        for source in settings.used_sources
    }
    names = mask_names(paired.index.tolist(), labels.modality.mask_suffix)
    jobs = [
        Job(row.rel_path, row.annotation, name, *readings[row.source], row.annotation_data)
        for row, name in zip(paired.itertuples(), names, strict=True)
    ]
    converted = convert_masks(jobs, raw, folder)
    rows = [
        {
            "annotation_sha": each.annotation_sha,
            "mask": job.mask if each.mask_sha else "",
            "mask_sha": each.mask_sha,
            "mask_reading": "-".join(filter(None, (job.reading.kind, job.frame, each.others_sha))),
        }
        for job, each in zip(jobs, converted, strict=True)
    ]
    columns = pd.DataFrame(
        rows, paired.index, ["annotation_sha", "mask", "mask_sha", "mask_reading"]
    )
    samples = samples.join(columns.reindex(samples.index, fill_value=""))
    results = dict(zip(paired.index, converted, strict=True))
    samples.loc[wanted.index, "excluded"] = [
        results[id_].problem if id_ in results else NO_MASK for id_ in wanted.index
    ]
    areas = [(id_, *area) for id_, each in results.items() for area in each.areas]
    inverted = [id_ for id_, each in results.items() if each.looks_inverted]
    return replace(
        labels,
        info=replace(labels.info, inverted_masks=inverted),
        samples=samples.reset_index(),
        areas=pd.DataFrame(areas, columns=AREA_COLUMNS),
    )
