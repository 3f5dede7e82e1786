"""Draws datasets in many layouts and languages, with or without a planted leak."""

import csv
import random
import shutil
import string

from helpers import picture

PART_NAMES = [
    ("train", "test"), ("Training", "Testing"), ("train", "dev"), ("seg_train", "seg_test"),
    ("trainset", "holdout"), ("entrenamiento", "prueba"), ("train2017", "val2017"),
    ("训练", "测试"),
]  # fmt: skip
CLASS_NAMES = [("cat", "dog"), ("gesund", "krank"), ("0", "1"), ("bus", "car", "train")]
LEAKS = ["id", "copy"]


def word(rng):
    """A word that is on no list."""
    return "".join(rng.choice("bkvzq") + rng.choice("aiou") for _ in range(3))


def draw_ids(rng, count):
    numbers = rng.choice([range(1, count + 1), rng.sample(range(10_000, 999_999), count)])
    letter = rng.choice(string.ascii_uppercase)
    form = rng.choice(["{}", "{:07}", letter + "{:03}", letter + "-{}", word(rng) + "_{}"])
    return [form.format(number) for number in numbers]


def draw_dataset(root, seed, leak=None):
    """Write a dataset below `root`. Without a `leak`, each person is in one part."""
    rng = random.Random(seed)
    parts, classes = rng.choice(PART_NAMES), rng.choice(CLASS_NAMES)
    split_by = rng.choice(["folders", "tables", "column", "lists"])
    has_table = split_by in ("tables", "column")
    id_place = rng.choice(["column", "folder", "name"])
    has_class_folders = not has_table or rng.random() < 0.5
    ids = draw_ids(rng, rng.randint(12, 16))
    id_column, path_column, label_column, part_column, other_column = (word(rng) for _ in range(5))
    suffix = rng.choice([".png", ".PNG", ".bmp"])

    samples = []
    for person, id_ in enumerate(ids):
        for view in range(rng.randint(2, 4)):
            is_tested = person % 4 == 3
            if leak == "id" and person < 1 + seed % 3 and view == 0:
                is_tested = True
            samples.append((id_, classes[person % len(classes)], view, parts[is_tested]))
    rng.shuffle(samples)

    rows = []
    for number, (id_, label, view, part) in enumerate(samples):
        folders = [part] if split_by == "folders" else ["images"]
        folders += [label] * has_class_folders + [id_] * (id_place == "folder")
        name = f"{id_}_{view}" if id_place == "name" else f"IMG_{number:04}"
        path = "/".join([*folders, name + suffix])
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        picture((seed, number), size=(32, 32)).save(root / path)
        row = {path_column: path, label_column: label, other_column: rng.randint(20, 80)}
        rows.append((part, row | ({id_column: id_} if id_place == "column" else {})))
    if leak == "copy":
        trained, tested = (next(row for part, row in rows if part == name) for name in parts)
        shutil.copy(root / trained[path_column], root / tested[path_column])

    separator = rng.choice(",;\t")

    def write_table(name, table):
        with (root / name).open("w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, list(table[0]), delimiter=separator)
            writer.writeheader()
            writer.writerows(table)

    for name in parts:
        own = [row for part, row in rows if part == name]
        if split_by == "tables":
            write_table(f"{name}.csv", own)
        elif split_by == "lists":
            (root / f"{name}.txt").write_text("\n".join(row[path_column] for row in own))
    if split_by == "column":
        write_table(f"{word(rng)}.csv", [row | {part_column: part} for part, row in rows])
    elif id_place == "column" and not has_table:
        write_table(f"{word(rng)}.csv", [row for _, row in rows])
    return f"{split_by} {parts}, {classes}, ids such as {ids[0]} in the {id_place}"
