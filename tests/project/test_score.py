"""A user's own predictions, in every form that `score` takes."""

import shutil

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image, ImageFilter

import foldproof
from foldproof.utils.csv_files import read_csv
from helpers import TINY, draw, draw_classes, draw_pairs, grid, save, snapshot, write

# Each domain's first two cats are taken for dogs.
LABELS = {id_: "dog" if id_[-5] in "01" else id_.split("/")[1] for id_ in grid()}


@pytest.fixture
def pets(work):
    """A classification benchmark of cats and dogs, with a fold for each domain."""
    draw(work.raw, *grid())
    work.run("check")
    return foldproof.load("set")


@pytest.fixture
def spots(work):
    """A segmentation benchmark with two folds."""
    draw_pairs(work.raw, range(24))
    work.use_masks(images="images/*", masks="masks/*")
    work.split |= {"protocol": "k-fold", "folds": 2}
    work.run("check")
    return foldproof.load("set")


def for_fold(fold, predictions=LABELS):
    """Return the predictions for one fold's test part."""
    return {id_: predictions[id_] for id_ in fold.ids("test")}


def table(header, format_line):
    """Return `LABELS` as the text of a table."""
    return "\n".join([header, *(format_line(id_, label) for id_, label in LABELS.items())])


TABLES = {
    "names": table("sample_id,label", lambda id_, label: f"{id_},{label}"),
    "with folds": table("sample_id,label,fold", lambda id_, label: f"{id_},{label},{id_[0]}"),
    "class ids": table("id,prediction", lambda id_, label: f"{id_},{int(label == 'dog')}"),
    "probabilities": table(
        "sample_id,dog,cat", lambda id_, label: f"{id_},{0.2 + 0.5 * (label == 'dog')},0.5"
    ),
    "spreadsheet": "\ufeffMy run\r\n\r\n"
    + table(
        "File;P_Cat;P_Dog", lambda id_, label: f"D:\\x\\{id_};0,5;0,{2 + 5 * (label == 'dog')}"
    ),
    "capitals": table("Sample ID\tLabel", lambda id_, label: f"{id_}\t{label.upper()}"),
}


@pytest.mark.parametrize("form", TABLES)
def test_a_table_is_scored_and_marked_unverified(work, pets, form):
    output = work.command(
        "score", "set", write(work.root / "p.csv", TABLES[form]), "--name", "mine"
    )
    result = work.json("metrics/set/results/mine.json")
    assert result["headline"]["value"] == 0.9 and result["result"]["status"] == "unverified"
    assert "unverified" in output
    assert "metrics/set/results/mine.json" in (work.root / "dvc.yaml").read_text()


def test_every_form_in_python_gives_one_score(work, pets):
    vectors = {
        id_: torch.tensor([0.4, 0.2 + (label == "dog")], requires_grad=True)
        for id_, label in LABELS.items()
    }
    class_ids = {id_: vector.argmax() for id_, vector in vectors.items()}
    frame = pd.DataFrame({"sample_id": list(LABELS), "label": list(LABELS.values())})
    scores_by_name = {
        id_: dict(zip(["cat", "dog"], vector, strict=True)) for id_, vector in vectors.items()
    }
    truth_beside_prediction = frame.set_index("sample_id", drop=False).assign(
        y_pred=frame.label.to_numpy(), label="cat"
    )
    for predictions in (
        scores_by_name,
        truth_beside_prediction,
        LABELS,
        vectors,
        class_ids,
        frame,
        {fold.name: for_fold(fold) for fold in pets.folds},
    ):
        assert pets.score(predictions)["headline"]["value"] == 0.9
    assert not (work.root / "metrics/set/results").exists()
    for fold in pets.folds:
        fold.save_predictions("out", for_fold(fold, vectors))
    result = pets.score("out", name="mine")
    assert (result["headline"]["value"], result["result"]["status"]) == (0.9, "verified")
    # These are logits, and after a softmax both classes rank nine in ten rightly.
    assert result["pooled"]["auroc"] == 0.9


def test_the_baselines_own_predictions_score_as_the_baseline(work, pets):
    work.baseline = TINY | {"steps": 3}
    work.run()
    before = snapshot(work.root / "metrics")
    rows = read_csv(work.root / "metrics/set/scores.csv")[["sample_id", "predicted"]]
    assert pets.score(rows, name="again")["headline"] == work.metrics["headline"]
    assert snapshot(work.root / "metrics").items() > before.items()
    for name in ("baseline", "../set"):
        with pytest.raises(foldproof.InputError, match="Choose another"):
            pets.score(rows, name=name)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            lambda text: text.replace("b/dog/4.png,dog\n", ""),
            "1 missing [missing-prediction]: b/dog/4.png",
        ),
        (lambda text: text + "\nz.png,cat", "1 extra [extra-prediction]: z.png"),
        (lambda text: text + "\nc/cat/3.png,cat", "1 repeated [repeated-prediction]: c/cat/3.png"),
        (lambda text: text.partition("\nc/")[0], "found none for c [missing-prediction]"),
        (lambda text: text.replace(",cat", ",cow"), "found 'cow'"),
        (lambda text: text.replace(",cat", ",1").replace(",dog", ",2"), "a number from 0 to 1"),
        (lambda text: text.replace("label", "label,class"), "--column"),
        (lambda text: TABLES["class ids"].replace("prediction", "guess"), "--column"),
        (lambda text: TABLES["probabilities"].replace("0.7", "nan"), "line 2: expected a number"),
    ],
)
def test_faulty_predictions_are_refused_by_name_and_leave_nothing(work, pets, change, message):
    path = write(work.root / "p.csv", change(TABLES["names"]))
    assert message in work.command("score", "set", path, "--name", "mine", status=2)
    assert not (work.root / "metrics/set/results").exists()


def test_validation_serves_tuning_and_needs_the_fold(work, pets):
    with pytest.raises(foldproof.InputError, match="Expected the fold of each prediction"):
        pets.score({id_: "cat" for fold in pets.folds for id_ in fold.ids("val")}, part="val")
    for fold in pets.folds:
        fold.save_predictions("out", dict.fromkeys(fold.ids("val"), "cat"), part="val")
    assert "Say so with --part" in work.command("score", "set", "out", status=2)
    assert "Validation accuracy 0.5" in work.command(
        "score", "set", "out", "--part", "val", "--name", "m"
    )
    assert [p.name for p in work.root.glob("metrics/set/results/*.json")] == ["m.val.json"]


def test_a_result_can_hold_several_seeds(pets):
    for fold in pets.folds:
        fold.save_predictions("out", for_fold(fold))
        fold.save_predictions("out", dict.fromkeys(fold.ids("test"), "cat"), seed=1)
    headline = pets.score("out")["headline"]
    assert (headline["value"], headline["standard_error"]) == (0.7, 0.2)
    shutil.rmtree("out/seed1/b")
    with pytest.raises(foldproof.InputError, match=r"none for b \(seed 1\)"):
        pets.score("out")


def true_masks(work):
    return {id_: work.mask(id_) for id_ in work.table().index}


def test_masks_come_as_files_or_arrays(work, spots):
    masks = true_masks(work)
    for fold in spots.folds:
        fold_masks = for_fold(fold, masks)
        probabilities = {id_: torch.tensor(mask)[None] * 0.8 for id_, mask in fold_masks.items()}
        fold.save_predictions("saved", probabilities)
        for id_, mask in fold_masks.items():
            save(work.root, {f"by-id/{fold.name}/{id_}.png": Image.fromarray(mask)})
        (work.root / "packed").mkdir(exist_ok=True)
        np.savez(f"packed/{fold.name}.npz", **fold_masks)
    soft = {
        id_: np.asarray(Image.fromarray(mask * 255).filter(ImageFilter.SMOOTH))
        for id_, mask in masks.items()
    }
    for predictions in (soft, "saved", "by-id", "packed", work.raw / "masks", masks):
        assert spots.score(predictions)["pooled"]["dice"] == 1


def test_wrong_masks_are_refused(work, spots):
    masks = true_masks(work)
    for wrong, message in (
        (masks["images/3.png"].T, "wrong-size"),
        (masks["images/3.png"] * 2, "Threshold"),
    ):
        with pytest.raises(foldproof.InputError, match=rf"images/3\.png: .*{message}"):
            spots.score(masks | {"images/3.png": wrong})


def test_a_model_from_another_version_is_refused_though_the_ids_are_the_same(work, spots):
    for fold in spots.folds:
        fold.save_predictions("out", for_fold(fold, true_masks(work)))
    work.split |= {"version": "v2", "validation": 0.4}
    work.run("check")
    assert work.folds("v1")["fold0"]["test"] == work.folds("v2")["fold0"]["test"]
    assert "[wrong-fingerprint]" in work.command("score", "set", "out", status=1)


def test_saving_replaces_only_its_own_files_and_only_when_whole(work, spots):
    fold, masks = spots.folds[0], true_masks(work)
    before = snapshot(fold.save_predictions("out", for_fold(fold, masks)))
    with pytest.raises(foldproof.InputError, match="extra-prediction"):
        fold.save_predictions("out", masks)
    assert snapshot(work.root / "out/fold0") == {
        str(work.root / path): content for path, content in before.items()
    }
    write(work.root / "out/fold0/notes.txt", "mine")
    for folder, message in (("out", "found other files"), (work.raw, "never written to")):
        with pytest.raises(foldproof.InputError, match=message):
            fold.save_predictions(folder, for_fold(fold, masks))


def test_episodes_can_be_saved_or_streamed(work):
    draw_classes(work.raw)
    work.use_episodes(episodes=6)
    work.scoring = {"resolution": 32}
    work.run("check")
    benchmark = foldproof.load("set")

    def true_masks_of_episodes(fold):
        for shots in (1, 3):
            for item in fold.dataset("test", shots=shots, size=32):
                yield item["episode_id"], item["target"] == 1

    streamed = benchmark.score(
        fold.predictions(true_masks_of_episodes(fold)) for fold in benchmark.folds
    )
    for fold in benchmark.folds:
        fold.save_predictions("out", true_masks_of_episodes(fold))
    assert benchmark.score("out") == streamed and streamed["shots"]["3"]["miou"] == 1


def test_numbers_that_could_be_names_or_ids_are_never_guessed(work):
    draw(work.raw, *grid("ab", ["1", "10", "2", "3"], range(5)))
    work.run("check")
    benchmark = foldproof.load("set")
    truth = benchmark.samples.set_index("sample_id").class_id
    assert benchmark.score(truth.to_frame())["headline"]["value"] == 1
    with pytest.raises(foldproof.InputError, match="could be both"):
        benchmark.score(truth.clip(1, 2).to_frame("label"))
    with pytest.raises(foldproof.InputError, match="found none for 10"):
        benchmark.score(truth.to_frame("p_3").assign(p_1=0, p_2=0, p_ten=0))
