"""Segmentation from masks to scores, and the faults that inflate them."""

import shutil
import warnings

import numpy as np
import pytest
import torch
from PIL import Image
from scipy.ndimage import gaussian_filter

from foldproof.baselines.augment import augment_images
from foldproof.baselines.backbones.features import turned, turned_back
from foldproof.baselines.models.segmenter import bce_and_dice
from foldproof.baselines.weights import load_weights
from foldproof.metrics.overlap import count_pixels, overlap
from foldproof.metrics.surface import surface
from foldproof.project.benchmark import Benchmark
from foldproof.project.paths import Project
from foldproof.tasks.segmentation.task import Segmentation
from foldproof.tasks.subset import iter_units
from foldproof.utils.csv_files import read_csv
from helpers import draw_pairs, film, lesion, save, snapshot, write

QUICK = {"size": 32, "steps": 40, "batch_size": 8, "learning_rate": 0.01}
BASELINES = {
    "tiny": {"model": "fine-tune", "backbone": "tiny", **QUICK},
    "decoder": {"model": "decoder", "backbone": "vit", **QUICK, "size": 64},
    "resnet": {"model": "fine-tune", "backbone": "resnet", **QUICK, "size": 96},
}


@pytest.fixture
def project(work, small_backbones):
    """A segmentation project of 40 images, with a quick baseline."""
    shutil.copytree(small_backbones, work.root, dirs_exist_ok=True)
    draw_pairs(work.raw, range(40))
    work.use_masks()
    work.baseline = dict(BASELINES["tiny"])
    return work


def mask_metrics(truth, predicted):
    counts = count_pixels(truth.astype(np.uint8), predicted)
    metrics = overlap(counts["tp"], counts["fp"], counts["fn"]) | surface(truth, predicted, 2)
    return {name: float(value) for name, value in metrics.items()}


@pytest.mark.parametrize("seed", range(6))
def test_every_figure_agrees_with_monai(monai, seed):
    warnings.simplefilter("ignore")

    field, noise = gaussian_filter(np.random.default_rng(seed).normal(size=(2, 70, 90)), (0, 6, 6))
    truth, predicted = field > 0.02, field + 0.6 * noise > 0.02
    pair = [torch.from_numpy(mask)[None, None].float() for mask in (predicted, truth)]
    confusion = monai.get_confusion_matrix(*pair)
    expected = {
        "dice": monai.compute_dice(*pair),
        "iou": monai.compute_iou(*pair),
        "precision": monai.compute_confusion_matrix_metric("precision", confusion),
        "recall": monai.compute_confusion_matrix_metric("recall", confusion),
        "hd95": monai.compute_hausdorff_distance(*pair, True, percentile=95),
        "surface_dice": monai.compute_surface_dice(*pair, [2], True),
    }
    assert mask_metrics(truth, predicted) == pytest.approx(
        {name: value.item() for name, value in expected.items()}, abs=1e-4
    )


def test_the_rule_for_empty_masks():
    empty, full = np.zeros((30, 40), bool), np.ones((30, 40), bool)
    ratios = ("dice", "iou", "precision", "recall", "surface_dice")
    assert mask_metrics(empty, empty) == dict.fromkeys(ratios, 1) | {"hd95": 0}
    assert (
        mask_metrics(full, empty)
        == mask_metrics(empty, full)
        == dict.fromkeys(ratios, 0) | {"hd95": 50}
    )


def test_ignored_pixels_are_in_no_count_and_in_neither_loss():
    targets = torch.tensor([[[0, 1, 255], [1, 255, 0]]], dtype=torch.uint8)
    assert count_pixels(targets[0].numpy(), np.ones((2, 3), bool)) == {
        "tp": 2,
        "fp": 2,
        "fn": 0,
        "tn": 0,
    }
    logits = torch.linspace(-1, 1, 6).view(1, 2, 3).requires_grad_()
    bce_and_dice(logits, targets, 1).backward()
    assert torch.equal(logits.grad == 0, targets == 255)
    without_ignored = [tensor[targets != 255].view(1, 1, -1) for tensor in (logits, targets)]
    assert bce_and_dice(*without_ignored, 1).item() == pytest.approx(
        bce_and_dice(logits, targets, 1).item()
    )


def test_masks_move_with_their_images():
    masks = torch.from_numpy(np.array([lesion(n, (64, 64))[1] for n in range(8)], np.uint8))
    images = (masks[..., None] * 255).expand(-1, -1, -1, 3)
    moved, moved_masks = augment_images(images, torch.Generator().manual_seed(0), masks)
    bright = moved[..., 0] > moved.amax((1, 2, 3))[:, None, None] * 0.6
    assert (bright != moved_masks).float().mean() < 0.01 < (masks != moved_masks).float().mean()
    assert all(torch.equal(turned_back(turned(masks, view), view), masks) for view in range(4))


@pytest.mark.parametrize("name", BASELINES)
def test_each_baseline_learns_and_is_scored_at_the_original_size(project, name):
    project.baseline = BASELINES[name]
    assert "scores exactly 1" in project.run()
    rows = read_csv(project.root / "metrics/set/scores.csv")
    assert set(rows[["tp", "fp", "fn", "tn"]].astype(int).sum(axis=1)) == {48 * 40}
    assert rows.sample_id.tolist() == project.folds()["fold0"]["test"]
    assert project.metrics["headline"]["value"] == pytest.approx(
        rows.dice.astype(float).mean(), abs=1e-5
    )
    assert project.metrics["headline"]["value"] > 0.7
    page = (project.root / "metrics/set/report.html").read_text()
    assert all(f"The {rank} cases" in page for rank in ("best", "median", "worst"))


@pytest.mark.parametrize("name", ["tiny", "decoder"])
def test_canary_neither_test_images_nor_their_masks_reach_weights_or_threshold(project, name):
    def rerun_from_scratch():
        for folder in (".foldproof", "data/splits", "metrics"):
            shutil.rmtree(project.root / folder, ignore_errors=True)
        project.run()
        threshold = project.metrics["folds"]["fold0"]["threshold"]
        return snapshot(
            project.root / "data/caches/set", project.root / "data/models/set"
        ), threshold

    def replace_samples(ids):
        for id_ in ids:
            image, disc = lesion(f"other {id_}")
            save(
                project.raw,
                {f"images/{id_}.png": image, f"masks/{id_}.png": Image.fromarray(disc[::-1])},
            )

    project.baseline = BASELINES[name] | {"steps": 10}
    project.scoring = {"threshold": "tuned"}
    before = rerun_from_scratch()
    fold = project.folds()["fold0"]
    replace_samples(fold["test"])
    assert rerun_from_scratch() == before
    replace_samples(fold["train"][:1])
    assert rerun_from_scratch() != before


def test_a_tuned_threshold_is_the_best_on_validation(project):
    project.scoring = {"threshold": "tuned"}
    project.run("check")
    benchmark = Benchmark(Project(project.root), "set")
    val = benchmark.subset("fold0", "val")
    # The background gets 0.12 and the object 0.18, so only 0.15 separates them.
    outputs = [
        (unit, np.float32(0.12 + 0.06 * val.mask(unit.sample_id))) for unit in iter_units(val.units)
    ]
    assert benchmark.task.tune_on_validation(lambda: outputs, val) == {"threshold": 0.15}


def test_scores_per_patient_count_each_patient_once(project):
    rows = [f"{n},p{min(n // 2, 15)}" for n in range(40)]
    write(project.curated / "groups.csv", "\n".join(["id,patient", *rows]))
    project.split |= {"protocol": "k-fold", "folds": 2}
    project.run()
    scores = read_csv(project.root / "metrics/set/scores.csv").astype({"dice": float})
    by_patient = scores.groupby(scores.sample_id.astype(int).floordiv(2).clip(upper=15)).dice.mean()
    assert project.metrics["per_group"]["dice"] == pytest.approx(by_patient.mean(), abs=1e-5)
    assert project.metrics["per_group"]["groups"] == 16


def test_a_scorer_that_fails_the_truth_stops_the_stage(project, monkeypatch):
    truth = Segmentation.truth
    monkeypatch.setattr(Segmentation, "truth", lambda *args: np.roll(truth(*args), 1))
    assert "[truth-not-perfect]" in project.run(status=1)


def use_lists(work, train, val, test, **options):
    """Split the project by lists of ids."""
    for name, ids in {"train": train, "val": val, "test": test}.items():
        write(work.curated / f"{name}.txt", "\n".join(map(str, ids)))
    lists = {name: f"{name}.txt" for name in ("train", "val", "test")}
    work.split = {"version": "v1", "protocol": "lists", "lists": lists | options}


def test_fault_validation_doubles_as_test(project):
    use_lists(project, range(30), range(30, 40), range(30, 40))
    assert "[validation-is-test]" in project.run("check", status=1)
    assert "expected a passed check" in project.run("cache", status=1, first="cache")


def test_fault_the_test_loader_reads_every_image(project):
    use_lists(project, range(24), range(24, 32), range(40))
    assert "[test-is-everything]" in project.run("check", status=1)


def test_fault_more_training_images_than_the_papers_use(project):
    use_lists(project, range(31), [31], range(32, 40), counts={"train": 24, "val": 8, "test": 8})
    output = project.run("split", status=2)
    assert "expected 24 train samples" in output and "[count-mismatch]" in output


def test_fault_frames_of_one_video_on_both_sides(work):
    work.use_masks()
    frames = [frame for seed in range(6) for frame in film(seed)]
    mask = Image.fromarray(lesion(0, frames[0].size)[1])
    for number, frame in enumerate(frames):
        save(work.raw, {f"images/{number}.png": frame, f"masks/{number}.png": mask})
    work.run("check")
    videos = [{int(id_) // 20 for id_ in work.folds()["fold0"][part]} for part in ("train", "test")]
    assert videos[0].isdisjoint(videos[1])
    work.split |= {"version": "v2", "group_by": "none"}
    assert "[sequence-across-parts]" in work.run("check", status=1)


def keep_weights(work):
    """Train the baseline, and name a copy of its weights in `baseline.weights`."""
    work.run()
    shutil.copytree(work.root / "data/models/set", work.root / "kept")
    work.baseline["weights"] = "kept"


def test_fault_a_checkpoint_overrides_the_settings(project):
    use_lists(project, range(24), range(24, 32), range(32, 36))
    keep_weights(project)
    metadata = load_weights(project.root / "kept/fold0/seed0.safetensors")[1]
    assert set(vars(metadata)) == {
        "train_fingerprint",
        "classes",
        "channels",
        "backbone_sha",
        "seen",
    }
    use_lists(project, range(20), range(24, 32), range(34, 40))
    project.split["version"] = "v2"
    project.scoring = {"threshold": 0.9}
    assert "nothing was trained" in project.run()
    tested = read_csv(project.root / "metrics/set/scores.csv").sample_id
    assert tested.tolist() == [str(n) for n in range(34, 40)]
    assert project.metrics["folds"]["fold0"]["threshold"] == 0.9
    assert project.metrics["kept_weights"]["train_fingerprints"] == metadata.train_fingerprint


@pytest.mark.parametrize("seen", ["0", "24"])
@pytest.mark.parametrize("how", ["itself", "renamed", "patient", "patient who has left"])
def test_kept_weights_are_refused_on_what_they_have_seen(project, seen, how):
    write(project.curated / "groups.csv", f"id,patient\n{seen},p\n39,p")
    use_lists(project, range(24), range(24, 32), range(32, 36))
    keep_weights(project)
    tested = {"itself": seen, "renamed": "new"}.get(how, "39")
    for folder in ("images", "masks"):
        if how == "renamed":
            (project.raw / folder / f"{seen}.png").rename(project.raw / folder / "new.png")
        if how == "patient who has left":
            (project.raw / folder / f"{seen}.png").unlink()
    if how in ("renamed", "patient who has left"):
        write(project.curated / "groups.csv", "id,patient\n39,p")
    use_lists(project, range(1, 24), range(25, 32), [32, tested])
    project.split["version"] = "v2"
    output = project.run(status=1)
    assert "[weights-saw-test]" in output and f"selected on ({tested})" in output


def test_kept_weights_must_lie_where_dvc_leaves_them_and_fit_the_network(project):
    keep_weights(project)
    project.baseline["weights"] = "data/models/set"
    assert "Copy the folder elsewhere" in project.run("cache", status=2)
    project.baseline = BASELINES["decoder"] | {"weights": "kept"}
    assert "found those of another network" in project.run(status=1)


def test_external_sets_are_reported_apart_and_copies_between_sets_withheld(work):
    for name, count in {"own": 40, "near": 12, "far": 12}.items():
        draw_pairs(work.raw / name, range(count))
    for folder in ("images", "masks"):
        for number in range(3):
            shutil.copy(
                work.raw / f"far/{folder}/{number}.png", work.raw / f"own/{folder}/c{number}.png"
            )
    work.use_masks(images="{domain}/images/*", masks="{domain}/masks/*")
    work.split["external"] = ["near", "far"]
    work.baseline = BASELINES["tiny"]
    assert "far (external)" in work.run()
    assert work.metrics["split"]["external"] == "far;near"
    counts = {name: domain["samples"] for name, domain in work.metrics["domains"].items()}
    assert counts == {"far": 12, "near": 12, "own": 9}
    fold = work.folds()["fold0"]
    assert all(id_.startswith("own/") and "/c" not in id_ for id_ in fold["train"] + fold["val"])
    assert fold["withheld"] and "Across domains: 3 sets" in work.card
