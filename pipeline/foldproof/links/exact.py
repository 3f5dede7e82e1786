"""Link samples that have exactly the same content."""

import pandas as pd


def exact_links(readable: pd.DataFrame, key: str = "sha") -> pd.DataFrame:
    """Link each sample to the first with its hash in column `key`: n copies make n - 1 links."""
    first_id = readable.groupby(key).sample_id.transform("first")
    links = pd.DataFrame({"a": first_id, "b": readable.sample_id, "kind": "exact", "score": 1.0})
    return links[links.a != links.b]
