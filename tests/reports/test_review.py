"""The review page: what is written, and how it behaves in a real browser."""

import csv
import io
import json
import re
import shutil
from base64 import b64decode
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PIL import ExifTags, Image
from playwright.sync_api import expect, sync_playwright

from foldproof.data.manifest.curated import read_verdicts
from foldproof.data.manifest.tables import Manifest
from foldproof.data.modalities.image.modality import ImageModality
from foldproof.data.readers.ids import IdFinder
from foldproof.links.settings import PairVerdict
from foldproof.links.table import LINK_COLUMNS
from foldproof.reports.alignment import align
from foldproof.reports.page import ReportContent, render_page
from foldproof.reports.review import REVIEW_NAMES, pictures, write_review_page
from foldproof.splits.checks.leaks import check_folds
from foldproof.splits.model import Fold
from foldproof.utils.errors import InputError
from foldproof.utils.hashing import hash_file
from helpers import manifest_of, picture, scene, snapshot, write

MARKUP = "</script><img src=x onerror=alert(1)><!--"
# The right half of `a` is the left half of `b`.
HALF_SHIFT = "1 0 -0.5 0 1 0 0 0 1"


class Dataset:
    """Pictures by id, and links between them. Ids that start with `t` are in the test part."""

    def __init__(self, root, links, images=None, verdicts=(), suffix=".png"):
        self.raw, self.out = root / "raw", root / "out"
        self.raw.mkdir(parents=True, exist_ok=True)
        ids = sorted({id_ for pair in [*links, *verdicts] for id_ in pair[:2]})
        rows = []
        for number, id_ in enumerate(ids):
            image = (images or {}).get(id_) or picture(id_)
            path = self.raw / f"{number}{suffix}"
            image.save(path, exif=image.getexif())
            row = {"sample_id": id_, "rel_path": path.name, "sha": hash_file(path), "mode": "RGB"}
            sizes = {"width": image.width, "height": image.height, "file_size": 1000}
            rows.append(row | sizes | {"class_id": number // 4})
        manifest = manifest_of(rows)
        table = pd.DataFrame([(*link, "")[:5] for link in links], columns=LINK_COLUMNS)
        info = replace(manifest.info, verdicts=[PairVerdict(*verdict) for verdict in verdicts])
        self.manifest = replace(manifest, links=table, info=info)
        test = [id_ for id_ in ids if id_.startswith("t")]
        self.fold = Fold([id_ for id_ in ids if id_ not in test], [], test)

    def write(self):
        return write_review_page(self.out, MARKUP, self.manifest, self.fold, self.raw, self.raw)

    def open(self, page):
        self.write()
        page.goto((self.out / "review.html").as_uri())

    def saved_verdicts(self, page):
        with page.expect_download() as download:
            page.keyboard.press("Control+s")
        path = self.out / download.value.suggested_filename
        download.value.save_as(path)
        samples = self.manifest.samples
        finder = IdFinder(zip(samples.sample_id, samples.rel_path, strict=True))
        return set(read_verdicts(path, finder))


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="module")
def tab(browser):
    return browser.new_page(offline=True)


@pytest.fixture
def page(tab):
    """A tab with no marks, which must see no error and no refusal by its security policy."""
    n_earlier = len(tab.console_messages(filter="all")), len(tab.page_errors(filter="all"))
    yield tab
    tab.evaluate("localStorage.clear(), sessionStorage.clear()")
    assert (
        len(tab.console_messages(filter="all")),
        len(tab.page_errors(filter="all")),
    ) == n_earlier


def press(page, keys):
    for key in keys.split():
        page.keyboard.press(key)


def shown(page):
    return tuple(page.locator("figcaption .name").all_text_contents())


def listed(page):
    """Walk through the pairs that fit the filters."""
    pairs = []
    for _ in range(int(page.inner_text("#count"))):
        pairs.append("-".join(shown(page)))
        press(page, "ArrowRight")
    return pairs


def test_crossing_and_doubtful_pairs_come_first_and_filters_narrow_them(tmp_path, page):
    links = [
        ("a", "b", "near", 0.7),
        ("c", "t1", "exact", 1.0),
        ("d", "t2", "near", 0.95),
        ("t2", "d", "sequence", 0.5),
        ("e", "t3", "view", 0.8),
    ]
    data = Dataset(tmp_path, links)
    assert data.write() == 4
    data.open(page)
    assert listed(page) == ["e-t3", "d-t2", "c-t1", "a-b"]
    press(page, "Home d")
    assert "one video" in page.inner_text("#question")
    for name, choice, expected in [
        ("kind", "sequence", ["d-t2"]),
        ("parts", "train – train", ["a-b"]),
        ("parts", "across parts", ["e-t3", "d-t2", "c-t1"]),
        ("class", "c0", ["d-t2", "c-t1", "a-b"]),
        ("mark", "different", ["e-t3"]),
    ]:
        page.select_option(f"#{name}", choice)
        assert listed(page) == expected
        page.select_option(f"#{name}", "")
    # Typing a name marks nothing.
    press(page, "/ D Enter")
    assert listed(page) == ["d-t2"]
    assert page.inner_text("#tally") == "0 same · 1 different · 3 unmarked"
    press(page, "/ z Enter s")
    expect(page.locator("#nothing")).to_be_visible()


def test_marks_survive_a_reload_and_the_saved_file_reads_back(tmp_path, page):
    names = [MARKUP, "=1+1", "'=1+1", 'a,"b"', " space", "line\nbreak", "-é", "@x;y"]
    links = [(name, "t", "near", number / 10) for number, name in enumerate(names)]
    data = Dataset(tmp_path, links, verdicts=[("old", "t", False)])
    data.open(page)
    assert shown(page) == (MARKUP, "t") and MARKUP in page.inner_text("h1")
    press(page, "d s d s d")
    page.reload()
    assert shown(page) == ("line\nbreak", "t")
    press(page, "s d s")
    expected = {(*sorted((name, "t")), bool(number % 2)) for number, name in enumerate(names)}
    assert data.saved_verdicts(page) == expected | {("old", "t", False)}
    text = (data.out / "pairs.csv").read_text(encoding="utf-8-sig")
    assert not any(cell[0] in "=+-@" for row in csv.reader(io.StringIO(text)) for cell in row)

    press(page, "End u")
    page.reload()
    assert data.saved_verdicts(page) == expected


def test_marks_stay_with_their_dataset_and_yield_to_a_newer_verdict(tmp_path, page):
    links = [("a", "t", "near", 0.9)]
    Dataset(tmp_path, links).open(page)
    press(page, "d")
    Dataset(tmp_path, links, {"a": picture("another")}).open(page)
    assert "marked" not in page.inner_text("#summary")
    Dataset(tmp_path, links, verdicts=[("a", "t", True)]).open(page)
    assert "marked same" in page.inner_text("#summary")
    Dataset(tmp_path, links).open(page)
    assert "marked different" in page.inner_text("#summary")


def test_exact_copies_cannot_be_called_different(tmp_path, page):
    links = [("a", "b", "exact", 1.0), ("a", "t", "exact", 1.0), ("b", "t", "sequence", 1.0)]
    data = Dataset(tmp_path, links)
    data.open(page)
    press(page, "d ArrowRight d ArrowRight d")
    assert data.saved_verdicts(page) == set()


def test_the_overlay_aligns_a_turned_crop_of_another_shape(tmp_path, page):
    whole = scene(0, 400).crop((0, 0, 400, 240))
    crop = whole.crop((100, 60, 400, 180)).transpose(Image.Transpose.ROTATE_90)
    transform = "0 2 -0.5 -1.3333 0 1.3333 0 0 1"
    links = [("a", "t1", "overlap", 0.8, transform), ("a", "t2", "near", 0.9)]
    Dataset(tmp_path, links, {"a": whole, "t1": crop, "t2": crop}).open(page)
    corners = page.get_attribute("#a polygon", "points").split()
    assert set(corners) == {"0.25,0.25", "1,0.25", "1,0.75", "0.25,0.75"}

    def mean_difference():
        page.wait_for_function("() => [...document.images].every(image => image.naturalWidth)")
        screenshot = page.locator("#overlay .frame").screenshot()
        return np.asarray(Image.open(io.BytesIO(screenshot)).convert("L")).mean()

    press(page, "o")
    aligned = mean_difference()
    press(page, "ArrowRight")
    assert aligned < 8 and mean_difference() > 25


def test_texts_are_shown_with_their_differences(work, page):
    words = [f"word{number}" for number in range(100)]
    texts = [" ".join([*words, "<b>end</b>"]), " ".join([*words, "<i>stop</i>"]), "other"]
    table = pd.DataFrame({"id": list("abc"), "text": texts, "class": list("xxy")})
    write(work.raw / "rows.csv", table.to_csv(index=False))
    work.dataset = {"sources": [{"layout": "table"}]}
    work.run("manifest")
    manifest = Manifest.read(work.root / "data/manifests/set")
    out = work.root / "out"
    assert write_review_page(out, "", manifest, None, work.raw, work.root / "data/masks/set") == 1
    page.goto((out / "review.html").as_uri())
    assert page.locator("blockquote").all_text_contents() == texts[:2]
    assert page.locator("mark").all_text_contents() == ["<b>end</b>", "<i>stop</i>"]


def test_the_last_of_10_000_pairs_is_reached_in_a_small_document(tmp_path, page):
    data = Dataset(tmp_path, [("a", "t", "near", 0.9)])
    ids = [f"{letter}{number:04}" for letter in "at" for number in range(10_000)]
    samples = data.manifest.samples.iloc[[0] * len(ids)].assign(sample_id=ids)
    links = {"a": ids[:10_000], "b": ids[10_000:], "kind": "near", "score": 0.9, "transform": ""}
    data.manifest = replace(data.manifest, samples=samples, links=pd.DataFrame(links))
    data.open(page)
    press(page, "End")
    assert shown(page) == ("a9999", "t9999") and page.locator("*").count() < 200


def test_files_past_the_limit_are_shown_from_where_they_lie(tmp_path, page, monkeypatch):
    monkeypatch.setattr(pictures, "_MAX_PICTURES", 1)
    links = [("a", "t", "near", 0.9)]
    data = Dataset(tmp_path / "odd #name?", links)
    data.open(page)
    assert len(list((data.out / "review").iterdir())) == 1
    expect(page.locator("#b img")).to_have_js_property("naturalWidth", 48)
    # No browser shows a TIFF.
    tiffs = Dataset(tmp_path, links, suffix=".tif")
    tiffs.write()
    assert len(list((tiffs.out / "review").iterdir())) == 2


def test_pictures_are_upright_reduced_and_without_metadata(tmp_path):
    photo = Image.new("RGB", (2600, 1300), "red")
    photo.getexif().update({ExifTags.Base.Orientation: 6, ExifTags.Base.Artist: "Jane Doe"})
    data = Dataset(tmp_path, [("a", "t", "exact", 1.0)], {"a": photo, "t": photo}, suffix=".jpg")
    data.write()
    [path] = (data.out / "review").iterdir()
    assert Image.open(path).size == (320, 640) and b"Jane" not in path.read_bytes()


def test_a_second_run_reuses_pictures_and_removes_only_its_own(tmp_path, monkeypatch):
    data = Dataset(tmp_path, [("a", "t", "near", 0.9), ("b", "t", "near", 0.9)])
    data.write()
    assert {path.name for path in data.out.iterdir()} == set(REVIEW_NAMES)
    notes = write(data.out / "review/mine.jpg", "not foldproof's")
    before = snapshot(data.out)
    monkeypatch.setattr(ImageModality, "large_preview", lambda *_: pytest.fail("drawn again"))
    data.write()
    assert snapshot(data.out) == before

    data.manifest = replace(data.manifest, links=data.manifest.links[:1])
    assert data.write() == 1 and len(list(notes.parent.iterdir())) == 3
    data.manifest = replace(data.manifest, links=data.manifest.links[:0])
    assert data.write() == 0 and list(snapshot(data.out)) == [str(notes)]


@pytest.mark.parametrize("name", REVIEW_NAMES)
def test_a_file_of_the_same_name_is_left_alone(tmp_path, name):
    data = Dataset(tmp_path, [("a", "t", "near", 0.9)])
    mine = write(data.out / name, "mine")
    with pytest.raises(InputError, match="Move it"):
        data.write()
    data.manifest = replace(data.manifest, links=data.manifest.links[:0])
    assert data.write() == 0 and snapshot(data.out) == {str(mine): b"mine"}


def test_a_file_that_has_gone_costs_only_its_preview(tmp_path):
    data = Dataset(tmp_path, [("a", "t", "near", 0.9)])
    (data.raw / "0.png").unlink()
    assert data.write() == 1
    embedded = re.search(
        r'application/json">(.*?)</script>', (data.out / "review.html").read_text()
    )
    assert [bool(url) for *_, url, _ in json.loads(embedded[1])["samples"]] == [False, True]


@pytest.mark.parametrize(
    "transform", ["", "1 0 2 0 1 0 0 0 1", "0 0 0 0 0 0 0 0 0", "1 0 nan 0 1 0 0 0 1"]
)
def test_a_transform_that_shares_nothing_is_no_alignment(transform):
    assert align(transform) is None


def test_the_report_outlines_the_shared_region_on_both_pictures(tmp_path):
    black = {"a": Image.new("RGB", (200, 200)), "t": Image.new("RGB", (201, 201))}
    data = Dataset(tmp_path, [("a", "t", "overlap", 0.9, HALF_SHIFT)], black)
    folds = {"given": data.fold}
    findings = check_folds(data.manifest, folds)
    report = render_page(ReportContent("", data.raw, data.raw, data.manifest, folds, findings, []))
    urls = re.findall(r'base64,(.*?)"', report.partition('class="pair"')[2])[:2]
    images = [Image.open(io.BytesIO(b64decode(url))).convert("L") for url in urls]
    lit = [[image.getpixel((x, 100)) > 128 for x in (1, 50, 198)] for image in images]
    assert lit == [[False, False, True], [True, False, False]]
