"""Check a few-shot fold: its test classes stay out of training, and its episodes are fair."""

from collections import defaultdict
from collections.abc import Iterator

import pandas as pd

from foldproof.data.manifest.tables import Manifest
from foldproof.splits.checks.findings import Problem
from foldproof.splits.episodes import Episodes
from foldproof.splits.model import Fold
from foldproof.utils.text import format_list

_DESCRIPTIONS = {
    "episode-shares-group": "in an episode with another of their group",
    "repeated-support": "twice among one episode's supports",
    "unfit-support": "used as a support, with too little of its class",
    "ambiguous-query": "asked about, with several or none of its episode's classes",
}


def check_episodes(manifest: Manifest, fold: Fold) -> Iterator[Problem]:
    """Yield the problems with a fold's classes and episodes, if it has episodes."""
    episodes = fold.episodes
    if episodes is None:
        return
    yield from _check_classes(manifest, fold, episodes)
    for part in ("val", "test"):
        try:
            faulty = _faulty_samples(manifest, episodes, part, fold.parts[part])
        except IndexError, KeyError, ValueError:
            yield Problem("unusable-sample", f"the {part} episodes do not fit that part")
            continue
        if part == "test" and (untested := _classes_without_episodes(episodes, part)):
            yield Problem("class-without-episodes", f"no episode has {format_list(untested)}")
        for code, ids in faulty.items():
            yield Problem(code, _DESCRIPTIONS[code], ids)


def _check_classes(manifest: Manifest, fold: Fold, episodes: Episodes) -> Iterator[Problem]:
    novel = episodes.novel_classes
    if shared := novel & {*episodes.classes["train"], *episodes.classes["val"]}:
        yield Problem("test-class-in-training", f"{', '.join(sorted(shared))} is a base class too")
    # Training may use an image with a test class only if those pixels can be relabelled.
    if episodes.novel_pixels == "drop" or not manifest.annotation.labels_pixels:
        contents = manifest.class_shares
        with_novel_class = set(contents.sample_id[contents.class_name.isin(novel)])
        yield Problem(
            "test-class-in-training",
            "trained or selected on, with a test class",
            with_novel_class.intersection(fold.train + fold.val),
        )
    for name, reason in episodes.omitted["test"].items():
        yield Problem("omitted-class", f"{name} is not tested: it {reason}")


def _classes_without_episodes(episodes: Episodes, part: str) -> list[str]:
    used = {number for _, _, episode in episodes.of(part) for number in episode.classes}
    return [name for number, name in enumerate(episodes.classes[part]) if number not in used]


def _faulty_samples(
    manifest: Manifest, episodes: Episodes, part: str, ids: list[str]
) -> dict[str, set[str]]:
    """Return, by finding code, the samples that an episode of `part` uses wrongly.

    Raise IndexError, KeyError or ValueError if an episode cannot be read against the part's `ids`.
    """
    group_of = manifest.by_id.group.to_dict()
    contents = manifest.class_shares
    floor = episodes.floors["support"]
    is_large = (contents.share >= floor["share"]) & (contents.pixels >= floor["pixels"])
    shown = _id_class_pairs(contents)
    valid_supports = _id_class_pairs(contents[is_large])

    faulty: dict[str, set[str]] = defaultdict(set)
    for _, _, episode in episodes.of(part):
        classes = [episodes.classes[part][number] for number in episode.classes]
        query = ids[episode.query]
        supports = [
            (ids[position], name)
            for name, positions in zip(classes, episode.supports, strict=True)
            for position in positions
        ]
        if len(supports) != episodes.ways * max(episodes.shots[part]):
            raise ValueError("The episode has the wrong number of supports.")
        faulty["unfit-support"].update(
            id_ for id_, name in supports if (id_, name) not in valid_supports
        )
        if episodes.ways > 1 and sum((query, name) in shown for name in classes) != 1:
            faulty["ambiguous-query"].add(query)

        first_in_group = {group_of[query]: query}
        for support, _ in supports:
            earlier = first_in_group.get(group_of[support])
            if earlier is None:
                first_in_group[group_of[support]] = support
            elif earlier == support and support != query:
                faulty["repeated-support"].add(support)
            else:
                faulty["episode-shares-group"].update((support, earlier))
    return faulty


def _id_class_pairs(contents: pd.DataFrame) -> set[tuple[str, str]]:
    return set(zip(contents.sample_id, contents.class_name, strict=True))
