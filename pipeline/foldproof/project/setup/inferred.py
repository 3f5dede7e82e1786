"""Make a recipe from the reader's view of a download, for `add` without --recipe."""

import copy
from pathlib import Path

import pandas as pd

from foldproof.data.layouts.path_fields import ORIGINAL
from foldproof.data.layouts.roles import FIELD
from foldproof.data.manifest.classes import absent_classes
from foldproof.data.reading.questions import ask_about_reading
from foldproof.data.reading.reader import Reading
from foldproof.data.recipes import load_recipe
from foldproof.project.setup import Yaml
from foldproof.splits.checks.findings import Finding
from foldproof.utils.csv_files import write_csv
from foldproof.utils.errors import UndecidedError
from foldproof.utils.parts import PARTS
from foldproof.utils.settings import as_list


def require_decided(reading: Reading) -> None:
    """Raise if the reader has a question, since the pipeline will not read the data afresh."""
    questions = [
        str(Finding.of(code, message, names, advice))
        for code, message, advice, names in ask_about_reading(reading, will_be_split=True)
    ]
    if questions:
        raise UndecidedError("\n".join(["Nothing was added, as this is undecided:", *questions]))


def infer_recipe(reading: Reading) -> Yaml:
    """Return the sections `dataset` and `benchmark` that keep this reading and its split."""
    labels = reading.labels
    dataset: Yaml = {
        "sources": [_with_found_ids(source, reading) for source in reading.dataset["sources"]]
    }
    dataset |= {key: value for key, value in reading.dataset.items() if key != "sources"}
    if labels.annotation.one_class_per_sample and absent_classes(labels.samples):
        dataset.setdefault("class_sets", "all")

    benchmark = load_recipe(_closest_recipe(reading))["benchmark"]
    if parts := set(own_parts(reading).values()):
        validation = "source" if "val" in parts else 0.2
        benchmark["split"] = {
            "version": "v1",
            "protocol": "holdout",
            "seed": 0,
            "test": "source",
            "validation": validation,
        }
    if labels.classes.empty:
        benchmark["baseline"] = {"model": "none"}
    return {"dataset": dataset, "benchmark": benchmark}


def _closest_recipe(reading: Reading) -> str:
    """Name the general recipe whose task, protocol and baseline suit this kind of data."""
    labels = reading.labels
    if labels.info.annotation == "boxes":
        return "voc-boxes"
    if labels.info.annotation == "masks":
        is_binary = len(labels.classes) <= 2
        return (
            "nifti"
            if labels.info.modality == "volume"
            else "image-mask"
            if is_binary
            else "class-masks"
        )
    return "domain-folders" if labels.samples.domain_id.nunique() > 2 else "class-folders"


def _with_found_ids(source: Yaml, reading: Reading) -> Yaml:
    """Declare the ids that were recognised, and drop the lists that give the source nothing."""
    source = dict(source)
    own_columns = next(
        (set(t.cells) for t in reading.tables if t.name == source.get("table")), None
    )
    groups = list(as_list(source.get("group") or []))
    for field in reading.labels.found("group"):
        if field.name == ORIGINAL and source.get("class"):
            groups.append(f"{source['class']}/{{{ORIGINAL}}}")
        elif own_columns is None or not field.is_column or field.name in own_columns:
            groups.append(f"{{{field.name}}}")
    if groups:
        source["group"] = groups
    used = set(
        FIELD.findall(str([source.get(key) for key in ("class", "domain", "split", "group")]))
    )
    used |= {
        *source.get("not_group", ()),
        *(field.name for field in reading.labels.found("unknown")),
    }
    idle = {
        t.name
        for t in reading.tables
        if (not t.has_header or t.name.endswith(".json")) and used.isdisjoint(t.fields.values())
    }
    source["tables"] = [join for join in source.get("tables", ()) if join["table"] not in idle]
    if not source["tables"]:
        del source["tables"]
    # Equal lists must not be one object, or YAML would write them as an anchor and its aliases.
    return copy.deepcopy(source)


def own_parts(reading: Reading) -> dict[str, str]:
    """Return each sample's one part. Where it has several, it is not trained on."""
    split, labels = reading.split, reading.labels
    parts: dict[str, str] = {id_: part for part in PARTS for id_ in split.parts.get(part, ())}
    tested = labels.samples[labels.samples.sample_id.isin(split.parts.get("test", ()))]
    has_classes = labels.annotation.one_class_per_sample and not labels.classes.empty
    # A competition keeps the classes of its test part secret, so nothing can be scored there.
    if has_classes and not tested.class_id.isin(labels.classes.class_id).any():
        parts = {id_: part for id_, part in parts.items() if part != "test"}
    if "test" in parts.values():
        return parts
    # Without a test part, the score that people report is that of the validation part.
    parts = {id_: "test" if part == "val" else part for id_, part in parts.items()}
    return parts if "test" in parts.values() else {}


def write_user_tables(reading: Reading, scratch: Path, curated: Path) -> None:
    """Put in `curated` the outside tables that the sources read, and a split that they cannot."""
    curated.mkdir(parents=True, exist_ok=True)
    for table in scratch.glob("*"):
        if not (curated / table.name).exists():
            table.copy(curated / table.name)
    samples, parts = reading.labels.samples, own_parts(reading)
    if parts and parts != dict(zip(samples.sample_id, samples.split, strict=True)):
        table = pd.DataFrame(sorted(parts.items()), columns=["id", "split"])
        write_csv(curated / "parts.csv", table)
