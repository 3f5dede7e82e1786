"""Check what single protocols promise: a fold's queries, its shots, and its place among steps.

`placed` is a table from `place_samples`, with a row for each sample and the part that it is in.
"""

from collections.abc import Iterator, Mapping

import pandas as pd

from foldproof.data.manifest.tables import truncate_domains
from foldproof.splits.checks.findings import Problem
from foldproof.splits.checks.tables import is_in_domains
from foldproof.splits.model import Fold


def check_queries(samples: pd.DataFrame, fold: Fold) -> Iterator[Problem]:
    """Check the queries of a re-identification fold. A class is a person, and a domain a camera."""
    for part, query_ids in fold.queries.items():
        people = samples[samples.index.isin(fold.parts[part]) & (samples.class_name != "")]
        outsiders = set(query_ids) - set(people.index)
        yield Problem("unusable-sample", "asked for, but no person of its part", outsiders)

        people = people.assign(is_query=people.index.isin(query_ids))
        tracked = people[people.tracklet != ""]
        tracklets = tracked.groupby(["class_id", "domain_id", "tracklet"])
        is_cut = tracklets.is_query.transform("nunique") > 1
        yield Problem(
            "tracklet-cut", "in a tracklet that is query and gallery", tracked.index[is_cut]
        )

        gallery_cameras = people[~people.is_query].groupby("class_id").domain_id.agg(set).to_dict()
        unmatched = [
            query.Index
            for query in people[people.is_query].itertuples()
            if gallery_cameras.get(query.class_id, set()) <= {query.domain_id}
        ]
        yield Problem(
            "query-without-match", "asked for, with no match on another camera", unmatched
        )


def check_shots(placed: pd.DataFrame, fold: Fold) -> Iterator[Problem]:
    """Check that a `few-shot-domains` fold has exactly `shots` labels of each class and domain."""
    shots = fold.role.get("shots")
    if not shots:
        return
    labelled = placed[placed.part != "test"]
    # Shots are counted at the same level of the domains as the one that is held out.
    depth = fold.held_out["test"][0].count("/") + 1
    domains = truncate_domains(labelled.domain_id.astype(str), depth)
    label_counts = labelled.groupby([domains, "class_id"]).sample_id.transform("size")
    yield Problem(
        "shot-count",
        f"of a class and domain that has other than {shots} labels",
        labelled.sample_id[label_counts != shots],
    )
    if not fold.val:
        yield Problem("no-validation-part", "all the shots are trained on")


def check_steps(placed: pd.DataFrame, fold: Fold, folds: Mapping[str, Fold]) -> Iterator[Problem]:
    """Check that a `domain-incremental` step learns from one new domain and keeps the test part.

    As all steps share one test part, their own leak checks cover all that a later model has seen.
    """
    domain = fold.role.get("domain")
    if not domain:
        return
    learnt = placed[placed.part != "test"]
    misplaced = learnt.sample_id[~is_in_domains(learnt, [domain])]
    yield Problem("step-out-of-order", "learnt in the step of another domain", misplaced)

    steps_on_domain = sum(step.role.get("domain") == domain for step in folds.values())
    previous = folds.get(fold.previous_fold or "", fold)
    if steps_on_domain > 1 or previous.test != fold.test:
        yield Problem("step-out-of-order", "a domain comes twice, or the test part changes")
