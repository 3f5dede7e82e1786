"""Run one peer with its default settings, and print the pairs that it finds as JSON.

    python peers.py cleanvision|imagehash|phash-tree|dinov2-tree FOLDER

A tree has no threshold: it gives the distance of each pair, for the caller to choose one.
It imports nothing of foldproof, so it runs in an environment that holds only the peers.
"""

import contextlib
import json
import sys
from itertools import batched
from pathlib import Path

import numpy as np
from PIL import Image


def cleanvision_pairs(folder: Path) -> list[list[str]]:
    from cleanvision import Imagelab

    lab = Imagelab(data_path=str(folder))
    lab.find_issues()
    sets = [
        each for kind in ("exact_duplicates", "near_duplicates") for each in lab.info[kind]["sets"]
    ]
    return [[first, other] for first, *others in sets for other in others]


def imagehash_pairs(folder: Path) -> list[list[str]]:
    """pHash, with a distance of at most 4."""
    paths = sorted(folder.rglob("*.*"))
    hashes = _phashes(paths)
    return [
        [paths[first], paths[second]]
        for first in range(len(paths))
        for second in np.flatnonzero(np.bitwise_count(hashes[:first] ^ hashes[first]) <= 4)
    ]


def phash_tree(folder: Path) -> list[list]:
    paths = sorted(folder.rglob("*.*"))
    hashes = _phashes(paths)
    return _spanning_tree(paths, np.bitwise_count(hashes[:, None] ^ hashes))


def dinov2_tree(folder: Path) -> list[list]:
    """The cosine distance of DINOv2-small's class tokens, at 112 pixels."""
    import torch
    from transformers import AutoModel

    model = AutoModel.from_pretrained("facebook/dinov2-small").eval()
    paths, tokens = sorted(folder.rglob("*.*")), []
    for batch in batched(paths, 32, strict=False):
        pixels = np.array([Image.open(path).convert("RGB").resize((112, 112)) for path in batch])
        pixels = (pixels / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
        with torch.inference_mode():
            tokens.append(model(torch.tensor(pixels).float().permute(0, 3, 1, 2)).pooler_output)
    features = torch.nn.functional.normalize(torch.cat(tokens)).numpy()
    return _spanning_tree(paths, 1 - features @ features.T)


def _phashes(paths: list[Path]) -> np.ndarray:
    import imagehash

    return np.array([int(str(imagehash.phash(Image.open(path))), 16) for path in paths], np.uint64)


def _spanning_tree(paths: list[Path], distances: np.ndarray) -> list[list]:
    """The few pairs that form, at every threshold, the same groups as all pairs would."""
    from scipy.sparse.csgraph import minimum_spanning_tree

    # To SciPy, a distance of 0 is no edge.
    tree = minimum_spanning_tree(np.triu(distances + 1.0, k=1)).tocoo()
    edges = zip(tree.row, tree.col, tree.data, strict=True)
    return [[paths[a], paths[b], float(distance) - 1] for a, b, distance in edges]


PEERS = {
    "cleanvision": cleanvision_pairs,
    "imagehash": imagehash_pairs,
    "phash-tree": phash_tree,
    "dinov2-tree": dinov2_tree,
}

if __name__ == "__main__":
    root = Path(sys.argv[2]).resolve()
    with contextlib.redirect_stdout(sys.stderr):
        pairs = PEERS[sys.argv[1]](root)
    for pair in pairs:
        pair[:2] = (Path(path).relative_to(root).as_posix() for path in pair[:2])
    print(json.dumps(pairs))
