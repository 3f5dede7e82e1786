"""What weights say about themselves. It never includes which data to evaluate, or how."""

from dataclasses import dataclass

import pandas as pd

from foldproof.utils.hashing import hash_value


@dataclass(frozen=True)
class WeightsMetadata:
    """`seen` holds the marks of every sample that they were trained or selected on."""

    train_fingerprint: str
    classes: list[str]
    channels: int
    backbone_sha: str
    seen: list[str]


def hash_samples(samples: pd.DataFrame, dataset: str) -> pd.DataFrame:
    """Hashes of each sample's file, id and declared group, so that weights list no names."""
    # Many datasets number their images from 1.
    ids = dataset + "/" + samples.sample_id
    columns = {"file": samples.sha, "id": ids, "group": samples.declared_group}
    return pd.DataFrame(
        {
            kind: [text and hash_value([kind, text.casefold()])[:16] for text in column.tolist()]
            for kind, column in columns.items()
        },
        index=samples.index,
    )
