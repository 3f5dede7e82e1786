"""Scan samples other than images during the `convert` stage, and store what they convert to."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from foldproof.data.manifest.labels import LabelledSamples
from foldproof.data.manifest.settings import DatasetSettings
from foldproof.data.manifest.unpacking import unpack_embedded_files
from foldproof.data.modalities.base import Modality, SampleInput, ScannedSample
from foldproof.data.modalities.content_file import content_writer, locate_contents
from foldproof.data.raw_files import RawFile
from foldproof.data.readers.parquet import EmbeddedFile
from foldproof.utils.errors import InputError, UnreadableError
from foldproof.utils.hashing import hash_bytes, hash_file
from foldproof.utils.parallel import map_chunks
from foldproof.utils.text import format_list

# Rows of a table are quick to scan, and files may be large.
_ROWS_PER_CHUNK = 1024
_FILES_PER_CHUNK = 4


def scan_and_convert_samples(
    labels: LabelledSamples, settings: DatasetSettings, raw: Path, folder: Path
) -> LabelledSamples:
    """Add each sample's hashes and its modality's columns, and write its content into `folder`.

    The row of a recording that is cut into windows is replaced by a row for each window.
    """
    samples, modality = labels.samples, labels.modality
    listed = samples[samples.err == ""]
    # The columns that a scan fills in, each with its value for a sample that was not scanned.
    defaults = {"sha": "", "file_size": 0, "content_key": "", "content_sha": "", **modality.columns}

    rows, windowed_files = [], {}
    with content_writer(folder) as store_content, TemporaryDirectory(dir=folder) as scratch:
        unpack_embedded_files(listed, Path(scratch))
        scans = _scan_in_parallel(
            listed, modality, settings, raw.resolve(), Path(scratch).resolve()
        )
        for index, path, windows in zip(listed.index, listed.rel_path, scans, strict=True):
            for scan in windows:
                data = scan.converted
                data = data.read() if isinstance(data, RawFile) else data
                content_sha = "" if data is None else store_content(data)
                common = (scan.sha, scan.file_size, scan.content_key, content_sha)
                modality_values = {**modality.columns, **scan.columns}.values()
                rows.append((index, scan.id_suffix, scan.err, *common, *modality_values))
            if windows[0].file_sha and listed.content[index] is None:
                windowed_files[path] = windows[0].file_sha
    for index, error in samples.err[samples.err != ""].items():
        rows.append((index, "", error, *defaults.values()))

    scanned = pd.DataFrame(rows, columns=["row", "id_suffix", "err", *defaults]).set_index("row")
    samples = samples.drop(columns=["err", *defaults], errors="ignore").join(scanned)
    if "particulars" in samples:
        samples = _tell_equal_rows_apart(samples)
    samples["sample_id"] += samples.pop("id_suffix")
    samples = samples.sort_values("sample_id", ignore_index=True)
    _require_a_readable_sample(samples, modality)
    modality.require_consistent(samples[(samples.err == "") & (samples.excluded == "")])
    info = replace(labels.info, windowed_files=windowed_files)
    return replace(labels, samples=samples, info=info)


def _tell_equal_rows_apart(samples: pd.DataFrame) -> pd.DataFrame:
    """Make each row's particulars a part of the hashes by which copies are known."""
    rows = samples[(samples.particulars != "") & (samples.err == "")]
    for column in ("sha", "content_key"):
        joined = rows[column] + rows.particulars
        samples.loc[rows.index, column] = joined.str.encode("utf-8").map(hash_bytes)
    return samples.drop(columns="particulars")


def _scan_in_parallel(
    samples: pd.DataFrame, modality: Modality, settings: DatasetSettings, root: Path, unpacked: Path
) -> Iterator[list[ScannedSample]]:
    """Yield the result of `Modality.scan_sample` for each row of `samples`, in order."""
    rates = samples.get("rate", [""] * len(samples))
    channel_counts = samples.get("channel_files", [""] * len(samples))
    further_files = samples.get("further_files", [""] * len(samples))
    # Many rows may come from one table, and joining paths is slow.
    full_paths = {path: root / path for path in samples.rel_path.unique()}
    inputs = [
        SampleInput(
            full_paths[path],
            content,
            rate,
            settings.signal,
            n_channel_files=int(count or 1),
            further_files=names.split("/") if names else (),
            scratch=unpacked,
        )
        for path, content, rate, count, names in zip(
            samples.rel_path, samples.content, rates, channel_counts, further_files, strict=True
        )
    ]
    inputs = _point_to_unpacked_files(inputs, modality, unpacked)
    are_rows = all(sample.content is not None for sample in inputs)
    chunk_size = _ROWS_PER_CHUNK if are_rows else _FILES_PER_CHUNK
    chunks = map_chunks(partial(_scan_chunk, modality), inputs, "Reading samples", chunk_size)
    return chain.from_iterable(chunks)


def _point_to_unpacked_files(
    inputs: list[SampleInput], modality: Modality, unpacked: Path
) -> list[SampleInput]:
    """Make each embedded file look like any other file of the modality."""
    shas = [sample.content.sha for sample in inputs if isinstance(sample.content, EmbeddedFile)]
    if not shas:
        return inputs
    files = iter(locate_contents(unpacked, shas))
    return [
        sample._replace(
            path=sample.path / f"row {sample.content.line}{modality.suffixes[0]}",
            content=None,
            embedded=next(files),
        )
        if isinstance(sample.content, EmbeddedFile)
        else sample
        for sample in inputs
    ]


def _scan_chunk(modality: Modality, inputs: Sequence[SampleInput]) -> list[list[ScannedSample]]:
    scans = []
    for sample in inputs:
        try:
            scans.append(modality.scan_sample(sample))
        except (UnreadableError, OSError) as error:
            scans.append([_describe_broken(sample, error)])
    return scans


def _describe_broken(sample: SampleInput, error: Exception) -> ScannedSample:
    """Record a sample that could not be decoded, with its hash if its bytes can be read."""
    try:
        if sample.content is None and not sample.embedded:
            # The file may be too large to hold in memory.
            return ScannedSample(hash_file(sample.path), sample.path.stat().st_size, err=str(error))
        return ScannedSample.of(sample.bytes(), content_key="", err=str(error))
    except OSError:
        return ScannedSample(sha="", file_size=0, err="cannot be read")


def _require_a_readable_sample(samples: pd.DataFrame, modality: Modality) -> None:
    if (samples.err != "").all():
        examples = samples.drop_duplicates("err").itertuples()
        reasons = format_list(f"{row.sample_id} ({row.err})" for row in examples)
        raise InputError(f"Expected {modality.noun}s that can be used, found none: {reasons}.")
