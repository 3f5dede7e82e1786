"""The ways in which a fold's classes and episodes can fail."""

from collections import defaultdict
from collections.abc import Iterator

import pandas as pd

from foldproof.data.manifest.tables import Manifest
from foldproof.splits.checks.findings import Problem
from foldproof.splits.episodes import Episodes
from foldproof.splits.model import Fold
from foldproof.utils.text import format_list

_KINDS = {
    "episode-shares-group": "in an episode with another of their group",
    "repeated-support": "twice among one episode's supports",
    "unfit-support": "used as a support, with too little of its class",
    "ambiguous-query": "asked about, with several or none of its episode's classes",
}


def check_episodes(manifest: Manifest, fold: Fold) -> Iterator[Problem]:
    if (plan := fold.episodes) is None:
        return
    contents = manifest.contents
    novel = {*plan.classes["test"], *plan.omitted["test"]}
    if shared := novel & {*plan.classes["train"], *plan.classes["val"]}:
        yield "test-class-in-training", f"{', '.join(sorted(shared))} is a base class too", None
    if plan.novel_pixels == "drop" or not manifest.annotation.labels_pixels:
        tainted = set(contents.sample_id[contents.class_name.isin(novel)])
        learnt_from = tainted.intersection(fold.train + fold.val)
        yield "test-class-in-training", "trained or selected on, with a test class", learnt_from
    for name, why in plan.omitted["test"].items():
        yield "omitted-class", f"{name} is not tested: it {why}", None
    for part in ("val", "test"):
        try:
            faults = _faults(plan, part, fold.parts[part], contents, manifest.by_id.group)
        except IndexError, KeyError, ValueError:
            yield "unusable-sample", f"the {part} episodes do not fit that part", None
        else:
            asked = {number for _, _, episode in plan.of(part) for number in episode.classes}
            unasked = [
                name for number, name in enumerate(plan.classes[part]) if number not in asked
            ]
            if unasked and part == "test":
                yield "class-without-episodes", f"no episode has {format_list(unasked)}", None
            yield from ((code, _KINDS[code], ids) for code, ids in faults.items())


def _faults(
    plan: Episodes, part: str, ids: list[str], contents: pd.DataFrame, groups: pd.Series
) -> dict[str, set[str]]:
    group_of, floor = groups.to_dict(), plan.floors["support"]
    large = contents[(contents.share >= floor["share"]) & (contents.pixels >= floor["pixels"])]
    shown, fit = (set(zip(r.sample_id, r.class_name, strict=True)) for r in (contents, large))
    faults: dict[str, set[str]] = defaultdict(set)
    for _, _, episode in plan.of(part):
        names, query = (
            [plan.classes[part][number] for number in episode.classes],
            ids[episode.query],
        )
        supports = [
            (ids[at], name)
            for name, each in zip(names, episode.supports, strict=True)
            for at in each
        ]
        if len(supports) != plan.ways * max(plan.shots[part]):
            raise ValueError
        faults["unfit-support"].update(id_ for id_, name in supports if (id_, name) not in fit)
        if plan.ways > 1 and sum((query, name) in shown for name in names) != 1:
            faults["ambiguous-query"].add(query)
        first_of = {group_of[query]: query}
        for id_, _ in supports:
            if (earlier := first_of.get(group_of[id_])) is not None:
                is_repeat = earlier == id_ != query
                faults["repeated-support" if is_repeat else "episode-shares-group"] |= {
                    id_,
                    earlier,
                }
            first_of.setdefault(group_of[id_], id_)
    return faults
