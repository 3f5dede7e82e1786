"""Examining samples that are no images, and keeping what they are converted to."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import pandas as pd

from foldproof.errors import InputError, UnreadableError
from foldproof.manifest.labels import Labels
from foldproof.manifest.settings import DatasetSettings
from foldproof.media import medium_named
from foldproof.media.base import Examined, Job
from foldproof.media.contents import content_writer
from foldproof.parallel import map_chunks
from foldproof.text import some_of


def with_contents(labels: Labels, settings: DatasetSettings, raw: Path, folder: Path) -> Labels:
    """A recording's row gives way to one for each of its windows."""
    samples, medium, root = labels.samples, medium_named(labels.medium), raw.resolve()
    listed = samples[samples.err == ""]
    rates = listed.get("rate", [""] * len(listed))
    paths = {path: root / path for path in listed.rel_path.unique()}
    jobs = [
        Job(paths[path], content, rate, settings)
        for path, content, rate in zip(listed.rel_path, listed.content, rates, strict=True)
    ]
    size = 1024 if listed.content.notna().all() else 4
    chunks = map_chunks(partial(_examine, labels.medium), jobs, "Reading samples", size)
    rows, shared = [], {}
    with content_writer(folder) as keep:
        results = (each for chunk in chunks for each in chunk)
        for at, path, pieces in zip(listed.index, listed.rel_path, results, strict=True):
            for each in pieces:
                content_sha = "" if each.converted is None else keep(each.converted)
                columns = (medium.columns | each.columns).values()
                rows.append((at, each.piece, each.err, *each[:3], content_sha, *columns))
            if pieces[0].file_sha and listed.content[at] is None:
                shared[path] = pieces[0].file_sha
    blank = {"sha": "", "file_size": 0, "likeness": "", "content_sha": "", **medium.columns}
    rows += [(at, "", err, *blank.values()) for at, err in samples.err[samples.err != ""].items()]
    records = pd.DataFrame(rows, columns=["at", "piece", "err", *blank]).set_index("at")
    samples = samples.drop(columns=["err", *blank], errors="ignore").join(records)
    samples["sample_id"] += samples.pop("piece")
    samples = samples.sort_values("sample_id", ignore_index=True)
    if (samples.err != "").all():
        reasons = (
            f"{row.sample_id} ({row.err})" for row in samples.drop_duplicates("err").itertuples()
        )
        raise InputError(
            f"Expected {medium.noun}s that can be used, found none: {some_of(reasons)}."
        )
    medium.settle(samples[(samples.err == "") & (samples.excluded == "")])
    notes = {"shared_files": labels.notes.get("shared_files", {}) | shared} if shared else {}
    return labels.changed(notes, samples=samples)


def _examine(medium_name: str, jobs: Sequence[Job]) -> list[list[Examined]]:
    medium, found = medium_named(medium_name), []
    for job in jobs:
        try:
            found.append(medium.examine(job))
        except (UnreadableError, OSError) as error:
            broken = Examined("", 0, err="cannot be read")
            with suppress(OSError):
                broken = Examined.of(job.bytes(), err=str(error))
            found.append([broken])
    return found
