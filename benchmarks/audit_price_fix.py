"""Audit, price and fix a random split of class folders, as a user with a trained model would.

    python audit_price_fix.py BUSI NEW_FOLDER [--form tables|folders]

A fifth of the images are tested on. The model gives each the class of its nearest training image,
at 32 by 32 grey pixels. It has no setting to choose, and is trained again on the fixed split.
"""

import argparse
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier


def write_split(classes: Path, data: Path, form: str) -> None:
    paths = sorted(path for path in classes.glob("*/*") if "_mask" not in path.name)
    parts = train_test_split(paths, test_size=0.2, random_state=0)
    for part, own in zip(("train", "test"), parts, strict=True):
        folder = "scans" if form == "tables" else part
        names = [Path(folder, path.parent.name, path.name) for path in own]
        for path, name in zip(own, names, strict=True):
            (data / name).parent.mkdir(parents=True, exist_ok=True)
            path.copy(data / name)
        if form == "tables":
            table = pd.DataFrame({"scan": names, "Befund": [name.parent.name for name in names]})
            table.to_csv(data / f"{part}.csv", index=False)


def list_part(data: Path, part: str) -> list[Path]:
    table = data / f"{part}.csv"
    if table.exists():
        return [data / name for name in pd.read_csv(table).scan]
    return sorted(data.glob(f"{part}/*/*"))


def predict(data: Path) -> pd.DataFrame:
    """Train on the training part, print the test accuracy, and return the predictions."""
    train, test = (list_part(data, part) for part in ("train", "test"))
    x_train, x_test = (
        [np.ravel(Image.open(path).convert("L").resize((32, 32))) / 255 for path in paths]
        for paths in (train, test)
    )
    model = KNeighborsClassifier(1).fit(x_train, [path.parent.name for path in train])
    predicted = model.predict(x_test)
    accuracy = np.mean(predicted == [path.parent.name for path in test])
    print(f"Trained on {len(train)} images of {data.name}: accuracy {accuracy:.4f}\n", flush=True)
    return pd.DataFrame({"scan": [path.relative_to(data) for path in test], "guess": predicted})


def audit_price_fix(classes: Path, folder: Path, form: str) -> None:
    def run(*arguments: str) -> None:
        print("$ foldproof", *arguments, flush=True)
        done = subprocess.run([sys.executable, "-m", "foldproof", *arguments], cwd=folder)
        print(f"exit status {done.returncode}\n", flush=True)

    folder.mkdir()
    write_split(classes, folder / "busi", form)
    predict(folder / "busi").to_csv(folder / "predictions.csv", index=False)
    run("audit", "busi")
    run("audit", "busi", "--predictions", "predictions.csv")
    run("fix", "busi", "--out", "busi-fixed")
    run("audit", "busi-fixed", "--out", "audit-fixed")
    predict(folder / "busi-fixed")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("classes", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--form", choices=("tables", "folders"), default="tables")
    audit_price_fix(**vars(parser.parse_args()))
