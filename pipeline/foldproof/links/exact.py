"""Samples with the same content."""

import pandas as pd


def exact_links(readable: pd.DataFrame, key: str = "sha") -> pd.DataFrame:
    """Each copy is linked to the first of its kind, so n copies make n - 1 links."""
    first = readable.groupby(key).sample_id.transform("first")
    links = pd.DataFrame({"a": first, "b": readable.sample_id, "kind": "exact", "score": 1.0})
    return links[links.a != links.b]
