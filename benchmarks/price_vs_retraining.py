"""Compare the inflation that `audit --predictions` gives with the drop that retraining causes.

    python benchmarks/price_vs_retraining.py IMAGES LESIONS.csv [--seeds 10]

IMAGES has each image in a folder named after its class, at any depth. LESIONS.csv has the columns
`path` and `group`. Each seed splits the images at random, 70/10/20, with no regard to the groups.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import normalize
from sklearn.svm import SVC

from foldproof.audit.price import price_leak
from foldproof.baselines.backbones.features import Features
from foldproof.baselines.backbones.files import find_backbone
from foldproof.data.layouts.walk import walk
from foldproof.data.manifest.build import build_manifest
from foldproof.data.manifest.convert import convert_dataset
from foldproof.data.manifest.curated import CuratedFiles
from foldproof.data.manifest.labelling import label_entries, read_sources
from foldproof.data.manifest.settings import DatasetSettings
from foldproof.data.manifest.tables import Manifest
from foldproof.links.settings import LinkSettings
from foldproof.utils.store import user_store

BACKBONE = "facebook/dinov2-small"
IMAGE_SIZE = 112
TRAIN_SHARE, VAL_SHARE = 0.7, 0.1
# Each model with the settings that validation chooses from.
MODELS = {
    "nearest neighbours": (
        KNeighborsClassifier(weights="distance", algorithm="brute"),
        {"n_neighbors": [1, 3, 5, 10, 20]},
    ),
    "RBF SVM": (SVC(), {"C": [1, 10], "gamma": [1, 3]}),
}


def read_dataset(images: Path, lesions: Path, converted: Path) -> Manifest:
    """Return a manifest whose groups are the lesions, with no search for others."""
    settings = DatasetSettings.model_validate(
        {
            "sources": [{"images": "**/{class}/*"}],
            "group_scope": "global",
            "links": dict.fromkeys(LinkSettings.model_fields, False),
        }
    )
    raw = walk(images, follow_links=True)
    contents, _ = read_sources(settings, raw, converted)
    labels = label_entries(settings, contents, raw, CuratedFiles(groups=lesions))
    labels = convert_dataset(labels, settings, images, converted)
    return build_manifest(labels, settings, images, converted, user_store())


def compute_features(manifest: Manifest, images: Path, converted: Path) -> pd.DataFrame:
    """Return each image's frozen features, by sample id."""
    samples = manifest.members
    features = Features(user_store(), find_backbone(BACKBONE, Path()), IMAGE_SIZE)
    features.prepare(manifest.files(samples.index.tolist(), images, converted))
    return pd.DataFrame(features.arrays(samples.sha.tolist())[:], samples.index)


def split_by_image(samples: pd.DataFrame, rng: np.random.Generator) -> list[pd.DataFrame]:
    ends = np.round(np.cumsum([TRAIN_SHARE, VAL_SHARE]) * len(samples)).astype(int)
    return [samples.iloc[rows] for rows in np.split(rng.permutation(len(samples)), ends)]


def tune(
    name: str, features: pd.DataFrame, train: pd.DataFrame, val: pd.DataFrame
) -> BaseEstimator:
    """Return the model `name`, untrained, with the settings that do best on validation."""
    model, grid = MODELS[name]
    both = pd.concat([train, val])
    only_val = PredefinedSplit([-1] * len(train) + [0] * len(val))
    search = GridSearchCV(model, grid, cv=only_val, refit=False)
    search.fit(features.loc[both.index], both.class_name)
    return clone(model).set_params(**search.best_params_)


def predict(
    model: BaseEstimator, features: pd.DataFrame, train: pd.DataFrame, test: pd.DataFrame
) -> pd.Series:
    fitted = clone(model).fit(features.loc[train.index], train.class_name)
    return pd.Series(fitted.predict(features.loc[test.index]), test.index)


def adjust_for_class_alone(rows: pd.DataFrame) -> float:
    """Return the inflation that would be left if only the class mix were adjusted for."""
    clean_accuracy = rows[~rows.is_leaked].groupby("actual").correct.mean()
    return (rows.correct - rows.actual.map(clean_accuracy)).mean()


def run_seed(
    manifest: Manifest, images: Path, features: pd.DataFrame, seed: int
) -> list[dict[str, object]]:
    """Return each model's inflation on one split, and its drops after retraining."""
    rng = np.random.default_rng(seed)
    train, val, test = split_by_image(manifest.members, rng)
    centred = features - features.loc[train.index].mean()
    features = pd.DataFrame(normalize(centred), features.index)
    is_leaked = test.group.isin(train.group)
    is_mate = train.group.isin(test.group)
    # The second control also takes as many from each class as the fix does.
    is_random = rng.permutation(is_mate)
    is_random_by_class = is_mate.groupby(train.class_name).transform(rng.permutation)
    dropped = {"mates": is_mate, "random": is_random, "random by class": is_random_by_class}

    rows: list[dict[str, object]] = []
    for name in MODELS:
        model = tune(name, features, train, val)
        predicted = predict(model, features, train, test)
        price = price_leak(
            manifest, images, images, test.index.tolist(), test.index[is_leaked], predicted
        )
        accuracy = price.scores["all"].value
        drops = {
            f"drop without {kind}": accuracy
            - (predict(model, features, train[~is_dropped], test) == test.class_name).mean()
            for kind, is_dropped in dropped.items()
        }
        net_drop = drops["drop without mates"] - drops["drop without random by class"]
        adjusted = price.adjusted_inflation
        rows.append(
            {
                "model": name,
                "leaked share": is_leaked.mean(),
                "dropped share": is_mate.mean(),
                **{side: score.value for side, score in price.scores.items()},
                "inflation": price.inflation.value,
                "adjusted for class alone": adjust_for_class_alone(price.rows),
                "adjusted": adjusted.value,
                "adjusted width": adjusted.ci_high - adjusted.ci_low,
                **drops,
                "net drop": net_drop,
                "interval holds net drop": adjusted.ci_low <= net_drop <= adjusted.ci_high,
                "interval holds drop": adjusted.ci_low
                <= drops["drop without mates"]
                <= adjusted.ci_high,
                "interval above zero": adjusted.ci_low > 0,
            }
        )
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", type=Path)
    parser.add_argument("lesions", type=Path)
    parser.add_argument("--seeds", type=int, default=10)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        manifest = read_dataset(options.images, options.lesions, Path(scratch))
        features = compute_features(manifest, options.images, Path(scratch))
    print(f"{len(manifest.members):,} images in {manifest.members.group.nunique():,} groups")
    runs = pd.DataFrame(
        row
        for seed in range(1, options.seeds + 1)
        for row in run_seed(manifest, options.images, features, seed)
    )
    for name, model_runs in runs.groupby("model"):
        figures = model_runs.drop(columns="model").astype(float)
        summary = figures.agg(["mean", "std", "min", "max"]).T
        print(name, summary.round(4).to_string(), sep="\n")


if __name__ == "__main__":
    main()
