"""Write review.html: a static page that holds every pair as data, and draws one at a time."""

import base64
import hashlib
from collections.abc import Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

from foldproof.data.manifest.tables import Manifest
from foldproof.reports.previews import Preview
from foldproof.reports.review.pairs import ReviewPair, list_pairs, parts_by_sample
from foldproof.reports.review.pictures import Moment, remove_pictures, write_moments, write_previews
from foldproof.reports.templating import render
from foldproof.splits.model import Fold
from foldproof.utils.errors import InputError
from foldproof.utils.files import write_text
from foldproof.utils.hashing import hash_value

REVIEW_FILE = "review.html"
_PICTURE_FOLDER = "review"
# All that `write_review_page` may create in its folder.
REVIEW_NAMES = (REVIEW_FILE, _PICTURE_FOLDER)
# The page starts with this, which tells it from somebody else's file of the same name.
_SIGNATURE = b"<!doctype html>\n<!-- foldproof review -->\n"


def write_review_page(
    out: Path, title: str, manifest: Manifest, fold: Fold | None, raw: Path, converted: Path
) -> int:
    """Write the page and its pictures into `out`, and return the number of pairs on it.

    These are the linked pairs, and those that have a verdict. If there are none, nothing is
    written, and an earlier page is removed. Samples are read from `raw` and `converted`.
    """
    page, folder = out / REVIEW_FILE, out / _PICTURE_FOLDER
    parts = parts_by_sample(fold)
    pairs = list_pairs(manifest, parts)
    if not pairs:
        if _is_review_page(page):
            page.unlink()
            remove_pictures(folder)
        return 0

    _require_free_names(page, folder)
    ids = list(dict.fromkeys(sample_id for pair in pairs for sample_id in (pair.a, pair.b)))
    previews = write_previews(folder, manifest, ids, raw, converted)
    moments = list(dict.fromkeys(moment for pair in pairs for moment in _moments_of(pair)))
    frames = write_moments(folder, manifest, moments, raw, converted)
    write_text(page, _render(title, _page_data(manifest, pairs, ids, parts, previews, frames)))
    remove_pictures(folder, keep=[*previews.values(), *frames.values()])
    return len(pairs)


def _moments_of(pair: ReviewPair) -> list[Moment]:
    sides = zip((pair.a, pair.b), pair.moments, strict=True)
    return [(sample_id, at) for sample_id, at in sides if at is not None]


def _is_review_page(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_SIGNATURE)) == _SIGNATURE


def _require_free_names(page: Path, folder: Path) -> None:
    """Raise if writing would replace somebody else's file, or follow a link out of the folder."""
    if page.exists() and not _is_review_page(page):
        raise InputError(
            f"{page}: expected foldproof's review page or nothing, found another file. "
            "Move it, or choose another folder with --out."
        )
    if folder.is_symlink() or folder.is_file():
        raise InputError(
            f"{folder}: expected a folder for pictures or nothing, found a file or a link. "
            "Move it, or choose another folder with --out."
        )


def _page_data(
    manifest: Manifest,
    pairs: Sequence[ReviewPair],
    ids: Sequence[str],
    parts: Mapping[str, Sequence[str]],
    previews: Mapping[str, Preview],
    frames: Mapping[Moment, Preview],
) -> dict[str, Any]:
    """Return what review.js reads. Rows are lists, since keys would double the page's size.

    A sample is known by its position in the dataset, so the browser's storage holds no name.
    """
    everything = manifest.by_id
    positions = dict(zip(ids, everything.index.get_indexer(ids).tolist(), strict=True))
    facts = everything.loc[list(ids), ["sample_id", "class_name", "width", "height"]]
    samples = [
        [positions[id_], id_, label, parts.get(id_, []), size, *previews.get(id_, Preview())]
        for id_, label, *size in facts.itertuples(index=False)
    ]
    return {
        # Marks are stored under this key. Another split of the same samples has the same one.
        "dataset": hash_value([everything.index.tolist(), everything.sha.tolist()]),
        "samples": samples,
        "pairs": [
            [
                *(positions[pair.a], positions[pair.b], *pair[2:-1]),
                *([at, frames.get((id_, at), Preview()).url] for id_, at in _moments_of(pair)),
            ]
            for pair in pairs
        ],
    }


def _render(title: str, data: Mapping[str, Any]) -> str:
    script, style = (
        files("foldproof.reports.review").joinpath(name).read_text(encoding="utf-8")
        for name in ("review.js", "review.css")
    )
    filters = {"csp_hash": _csp_hash}
    return render("review.html.jinja", filters, title=title, data=data, script=script, style=style)


def _csp_hash(source: str) -> str:
    """Return the hash by which a Content-Security-Policy allows one inline script or style."""
    return "sha256-" + base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()
