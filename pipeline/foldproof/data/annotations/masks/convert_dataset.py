"""Convert the raw masks of a whole dataset, and refuse values whose meaning is not clear."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

import pandas as pd

from foldproof.data.annotations.masks.binary import same_label
from foldproof.data.annotations.masks.convert import NO_MASK, ConvertedMask, MaskJob, convert_chunk
from foldproof.data.annotations.masks.files import mask_names
from foldproof.data.annotations.masks.mask_values import MaskDecoding
from foldproof.data.manifest.labels import LabelledSamples
from foldproof.data.manifest.settings import DatasetSettings
from foldproof.data.manifest.tables import AREA_COLUMNS
from foldproof.data.modalities.content_file import locate_contents
from foldproof.utils.errors import InputError
from foldproof.utils.parallel import map_chunks
from foldproof.utils.text import format_count, format_list

_MASKS_PER_CHUNK = 32
_MASK_COLUMNS = ["annotation_sha", "mask", "mask_sha", "mask_reading"]


def convert_masks(
    labels: LabelledSamples, settings: DatasetSettings, raw: Path, folder: Path
) -> LabelledSamples:
    """Write each sample's mask into `folder`, and return `labels` with the area of each class.

    A sample without a usable mask is excluded.
    """
    samples = labels.samples.set_index("sample_id")
    usable = samples[(samples.err == "") & (samples.excluded == "")]
    annotated = usable[usable.annotation != ""]
    jobs = _plan_jobs(annotated, labels, settings)
    if "content_sha" in annotated:
        jobs = _locate_embedded_files(jobs, annotated.content_sha.tolist(), folder.resolve())
    work = partial(convert_chunk, raw.resolve(), folder.resolve())
    masks = list(chain.from_iterable(map_chunks(work, jobs, "Converting masks", _MASKS_PER_CHUNK)))

    by_name = {job.display_name: mask for job, mask in zip(jobs, masks, strict=True)}
    _require_known_values(by_name)
    _require_one_label(by_name)

    rows = [_manifest_cells(job, mask) for job, mask in zip(jobs, masks, strict=True)]
    columns = pd.DataFrame(rows, index=annotated.index, columns=_MASK_COLUMNS)
    samples = samples.join(columns.reindex(samples.index, fill_value=""))
    by_id = dict(zip(annotated.index, masks, strict=True))
    samples.loc[usable.index, "excluded"] = [
        by_id[id_].exclusion if id_ in by_id else NO_MASK for id_ in usable.index
    ]
    areas = [(id_, *area) for id_, mask in by_id.items() for area in mask.areas.items()]
    inverted = [id_ for id_, mask in by_id.items() if mask.looks_inverted]
    return replace(
        labels,
        info=replace(labels.info, inverted_masks=inverted),
        samples=samples.reset_index(),
        areas=pd.DataFrame(areas, columns=AREA_COLUMNS),
    )


def _plan_jobs(
    annotated: pd.DataFrame, labels: LabelledSamples, settings: DatasetSettings
) -> list[MaskJob]:
    """Return a job for each annotated sample, which decodes its mask as its source says."""
    classes = labels.classes.canonical_name.tolist()
    legends = {
        row.source: row.annotation_data.legend
        for row in annotated.drop_duplicates("source").itertuples()
    }
    decodings, frames = {}, {}
    for source in settings.used_sources:
        name = source.display_name
        frames[name] = source.mask_frame
        if legend := legends.get(name):
            decodings[name] = MaskDecoding.from_legend(legend, classes)
        else:
            decodings[name] = MaskDecoding.from_setting(source.mask_values, classes)

    output_paths = mask_names(annotated.index.tolist(), labels.modality.mask_suffix)
    return [
        MaskJob(
            image_path=row.rel_path,
            annotation_path=row.annotation,
            output_path=output_path,
            decoding=decodings[row.source],
            frame=frames[row.source],
            inputs=row.annotation_data,
        )
        for row, output_path in zip(annotated.itertuples(), output_paths, strict=True)
    ]


def _locate_embedded_files(
    jobs: list[MaskJob], image_shas: list[str], folder: Path
) -> list[MaskJob]:
    """Tell each job where its image was converted or unpacked to, and any mask of a table."""
    masks = [job.inputs.embedded_mask for job in jobs]
    mask_shas = [mask.sha if mask else "" for mask in masks]
    shas = list(filter(None, [*image_shas, *mask_shas]))
    if not shas:
        return jobs
    files = dict(zip(shas, locate_contents(folder, shas), strict=True))
    return [
        job._replace(image_file=files.get(image_sha), mask_file=files.get(mask_sha))
        for job, image_sha, mask_sha in zip(jobs, image_shas, mask_shas, strict=True)
    ]


def _manifest_cells(job: MaskJob, mask: ConvertedMask) -> dict[str, str]:
    """Return a sample's cells in `_MASK_COLUMNS`."""
    # Everything besides the raw annotation that decides the converted mask.
    reading = (job.decoding.name, job.frame, mask.extra_masks_sha)
    return {
        "annotation_sha": mask.annotation_sha,
        "mask": job.output_path if mask.mask_sha else "",
        "mask_sha": mask.mask_sha,
        "mask_reading": "-".join(filter(None, reading)),
    }


def _require_known_values(masks: Mapping[str, ConvertedMask]) -> None:
    """Raise an error if a mask has a value that stands for no class."""
    unmapped = {name: mask.unmapped for name, mask in masks.items() if mask.unmapped}
    if unmapped:
        raise InputError(
            "Expected a class for every value of the masks, found "
            f"{format_count(len(unmapped), 'mask')} with others [unmapped-value]: "
            f"{_format_values(unmapped)}. Add the classes to `classes`, or "
            "give each value a class or `ignore` in the source's `mask_values`, or each name in "
            "its `class_map`. Hundreds of values mean that masks were resized smoothly."
        )


def _require_one_label(masks: Mapping[str, ConvertedMask]) -> None:
    """Raise an error if masks read as binary hold several labels, in one mask or between them."""
    labels_of = {name: mask.labels for name, mask in masks.items() if mask.labels}
    conflicts = {name: labels for name, labels in labels_of.items() if len(labels) > 1}
    if labels_of and not conflicts:
        first_name, [first_label] = next(iter(labels_of.items()))
        different = {
            name: labels
            for name, labels in labels_of.items()
            if not same_label(labels[0], first_label)
        }
        if different:
            conflicts = {first_name: [first_label], **different}
    if conflicts:
        raise InputError(
            "Expected two-valued masks with one label, found several labels [several-labels]: "
            f"{_format_values(conflicts)}. Say what each value means on the source in params.yaml, "
            "such as `mask_values: {0: background, 1: lesion, 2: lesion, 255: ignore}`. For many "
            "classes, list the dataset's `classes` in the order of their ids, or give a "
            "`colour_table`."
        )


def _format_values(values_by_mask: Mapping[str, Sequence[str]]) -> str:
    return format_list(
        f"{name} ({format_list(values, 6, ' and ')})" for name, values in values_by_mask.items()
    )
