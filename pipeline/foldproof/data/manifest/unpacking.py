"""Copy the files that Parquet tables hold into one file, from which each can be read alone.

Parquet compresses many cells together, so reading one image from a shard would cost hundreds.
"""

from collections import defaultdict
from pathlib import Path

import pandas as pd

from foldproof.data.annotations.masks.convert import MaskInputs
from foldproof.data.modalities.content_file import content_writer
from foldproof.data.readers.parquet import EmbeddedFile, stream_files
from foldproof.utils.errors import CheckError


def unpack_embedded_files(samples: pd.DataFrame, folder: Path) -> pd.DataFrame:
    """Store the embedded samples and masks in `folder`, and give each sample its `content_sha`."""
    masks = [
        inputs.embedded_mask
        for inputs in samples.get("annotation_data", ())
        if isinstance(inputs, MaskInputs)
    ]
    # For each table and column, the hash of each row that is needed.
    wanted: dict[tuple[Path, str], dict[int, str]] = defaultdict(dict)
    for file in (*samples.content, *masks):
        if isinstance(file, EmbeddedFile):
            wanted[file.table, file.column][file.line] = file.sha
    if not wanted:
        return samples
    with content_writer(folder) as store_content:
        for (table, column), sha_by_line in sorted(wanted.items()):
            for line, data in enumerate(stream_files(table, column), 1):
                if line in sha_by_line and store_content(data) != sha_by_line[line]:
                    raise CheckError(f"{table} changed while it was read. Run the command again.")
    shas = [file.sha if isinstance(file, EmbeddedFile) else "" for file in samples.content]
    return samples.assign(content_sha=shas)
