"""The audit's wall time beside its peers', beside plain decoding, and beside its own cold run.

    python audit_speed.py FOLDER [--peers PYTHON] [--rows cleanvision imagehash scan changed]

Cold means an empty store. The files are in the system's cache for every tool.
"""

import argparse
import random
import shutil
import sys
import tempfile
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from PIL import Image, ImageOps

from foldproof.data.modalities.image.scan import scan
from foldproof.utils.parallel import map_chunks
from plant import images_in
from tools import run_audit, run_peer

PEERS = ("cleanvision", "imagehash")


def print_row(name: str, ours: float, other: str, theirs: float) -> None:
    print(
        f"{name}: {ours:.2f} s; {other}: {theirs:.2f} s; "
        f"{ours / theirs:.2f} times as long, {theirs / ours:.2f} times as fast",
        flush=True,
    )


def beside_peer(folder: Path, peers_python: str, peer: str) -> None:
    ours, (_, theirs) = run_audit(folder), run_peer(peers_python, peer, folder)
    print_row("cold audit", ours.seconds, peer, theirs.seconds)
    print_row("its CPU time", ours.cpu_seconds, peer, theirs.cpu_seconds)


def beside_decoding(folder: Path) -> None:
    """Both run in the same workers, which have started before the clock does."""
    paths = images_in(str(folder))
    rel_paths = [path.relative_to(folder).as_posix() for path in paths]

    def decode_all() -> float:
        started = time.perf_counter()
        list(map_chunks(_decode, paths, "Decoding"))
        return time.perf_counter() - started

    def scan_all() -> float:
        with tempfile.TemporaryDirectory() as store:
            started = time.perf_counter()
            scan(folder, rel_paths, Path(store))
            return time.perf_counter() - started

    ours, theirs = map(min, zip(*[(scan_all(), decode_all()) for _ in range(2)], strict=True))
    print_row("cold scan", ours, "reading and decoding with Pillow", theirs)


def after_a_change(folder: Path) -> None:
    """One file in a hundred is turned into its negative, in a copy of the folder."""
    with tempfile.TemporaryDirectory() as scratch:
        copy, store = shutil.copytree(folder, Path(scratch, "data")), Path(scratch, "store")
        run_audit(copy, store=store)
        paths = images_in(str(copy))
        for path in random.Random(0).sample(paths, len(paths) // 100):
            ImageOps.invert(Image.open(path).convert("RGB")).save(path)
        warm, cold = run_audit(copy, store=store), run_audit(copy)
    if not (warm.samples.equals(cold.samples) and warm.links.equals(cold.links)):
        sys.exit("The warm audit differs from the cold one.")
    print_row("audit after 1% changed", warm.seconds, "cold audit", cold.seconds)


def _decode(paths: Sequence[Path]) -> None:
    for path in paths:
        with Image.open(path) as image:
            image.load()


def main(folder: Path, peers: str | None, rows: list[str]) -> None:
    for path in images_in(str(folder)):
        path.read_bytes()
    known = {peer: partial(beside_peer, peers_python=peers, peer=peer) for peer in PEERS if peers}
    for name, row in (known | {"scan": beside_decoding, "changed": after_a_change}).items():
        if name in rows:
            row(folder.resolve())


if __name__ == "__main__":
    every_row = [*PEERS, "scan", "changed"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--peers", help="a Python that has cleanvision and ImageHash")
    parser.add_argument("--rows", nargs="+", choices=every_row, default=every_row)
    main(**vars(parser.parse_args()))
