"""Examining samples that are no images, and keeping what they are converted to."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd

from foldproof.data.manifest.labels import LabelledSamples
from foldproof.data.manifest.settings import DatasetSettings
from foldproof.data.modalities.base import Modality, SampleInput, ScannedSample
from foldproof.data.modalities.content_file import content_writer
from foldproof.utils.errors import InputError, UnreadableError
from foldproof.utils.parallel import map_chunks
from foldproof.utils.text import format_list


def with_contents(
    labels: LabelledSamples, settings: DatasetSettings, raw: Path, folder: Path
) -> LabelledSamples:
    """A recording's row gives way to one for each of its windows."""
    samples, modality, root = labels.samples, labels.modality, raw.resolve()
    listed = samples[samples.err == ""]
    rates = listed.get("rate", [""] * len(listed))
    paths = {path: root / path for path in listed.rel_path.unique()}
    jobs = [
        SampleInput(paths[path], content, rate, settings.signal)
        for path, content, rate in zip(listed.rel_path, listed.content, rates, strict=True)
    ]
    size = 1024 if listed.content.notna().all() else 4
    chunks = map_chunks(partial(_examine, modality), jobs, "Reading samples", size)
    rows, shared = [], {}
    with content_writer(folder) as keep:
        results = (each for chunk in chunks for each in chunk)
        for at, path, pieces in zip(listed.index, listed.rel_path, results, strict=True):
            for each in pieces:
                content_sha = "" if each.converted is None else keep(each.converted)
                columns = {**modality.columns, **each.columns}.values()
                rows.append((at, each.id_suffix, each.err, *each[:3], content_sha, *columns))
            if pieces[0].file_sha and listed.content[at] is None:
                shared[path] = pieces[0].file_sha
    blank = {"sha": "", "file_size": 0, "content_key": "", "content_sha": "", **modality.columns}
    rows += [(at, "", err, *blank.values()) for at, err in samples.err[samples.err != ""].items()]
    records = pd.DataFrame(rows, columns=["at", "id_suffix", "err", *blank]).set_index("at")
    samples = samples.drop(columns=["err", *blank], errors="ignore").join(records)
    samples["sample_id"] += samples.pop("id_suffix")
    samples = samples.sort_values("sample_id", ignore_index=True)
    if (samples.err != "").all():
        reasons = (
            f"{row.sample_id} ({row.err})" for row in samples.drop_duplicates("err").itertuples()
        )
        raise InputError(
            f"Expected {modality.noun}s that can be used, found none: {format_list(reasons)}."
        )
    modality.require_consistent(samples[(samples.err == "") & (samples.excluded == "")])
    return replace(labels, samples=samples, info=replace(labels.info, windowed_files=shared))


def _examine(modality: Modality, jobs: Sequence[SampleInput]) -> list[list[ScannedSample]]:
    found = []
    for job in jobs:
        try:
            found.append(modality.scan_sample(job))
        except (UnreadableError, OSError) as error:
            broken = ScannedSample("", 0, err="cannot be read")
            with suppress(OSError):
                broken = ScannedSample.of(job.bytes(), content_key="", err=str(error))
            found.append([broken])
    return found
