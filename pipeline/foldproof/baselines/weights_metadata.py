"""What a weights file records about its training. It never says which data to evaluate, or how."""

from dataclasses import dataclass

import pandas as pd

from foldproof.utils.hashing import hash_value

_HASH_LENGTH = 16


@dataclass(frozen=True)
class WeightsMetadata:
    """The origin of some weights. The names of these fields are keys in the weights file."""

    train_fingerprint: str
    classes: list[str]
    # The length of the last axis of the network's input.
    channels: int
    backbone_sha: str
    # From `hash_samples`, for every sample that the weights were trained or selected on.
    seen: list[str]


def hash_samples(samples: pd.DataFrame, dataset: str) -> pd.DataFrame:
    """Hash each sample's file, id and declared group, so that weights need list no names.

    The columns are `file`, `id` and `group`. A sample without a group has "" there.
    """
    # An id includes its dataset, because many datasets number their images from 1.
    ids = dataset + "/" + samples.sample_id
    columns = {"file": samples.sha, "id": ids, "group": samples.declared_group}
    hashes = {
        kind: [_short_hash(kind, text) for text in column.tolist()]
        for kind, column in columns.items()
    }
    return pd.DataFrame(hashes, index=samples.index)


def _short_hash(kind: str, text: str) -> str:
    return hash_value([kind, text.casefold()])[:_HASH_LENGTH] if text else text
