"""The patients, videos and devices that sources and groups.csv declare, joined into groups."""

from pathlib import Path

import numpy as np
import pandas as pd

from foldproof.data.layouts.roles import FILE_ID, ID_PREFIX, ORIGINAL_ID
from foldproof.data.names import usual_spellings
from foldproof.links.groups import components
from foldproof.utils.errors import InputError
from foldproof.utils.text import format_count, format_list


def _merged_groups(own: pd.Series, listed: dict[str, str], path: Path) -> list[str]:
    for sample_id, group in own[own != ""].items():
        if listed.get(sample_id, group).casefold() != group.casefold():
            raise InputError(
                f"{path}: expected the group '{group}' for {sample_id}, as its source says, found "
                f"'{listed[sample_id]}'. Declare each sample's group in one place."
            )
    return [listed.get(sample_id, group) for sample_id, group in own.items()]


def id_columns(samples: pd.DataFrame) -> list[str]:
    return [name for name in samples if name.startswith(ID_PREFIX)]


def declared_columns(samples: pd.DataFrame) -> list[str]:
    """Those that hold the user's own ids, with the first kind first."""
    if kinds := id_columns(samples):
        return [name for name in kinds if name not in (FILE_ID, ORIGINAL_ID)]
    return ["declared_group"]


def with_listed_groups(samples: pd.DataFrame, listed: dict[str, str], path: Path) -> pd.DataFrame:
    """groups.csv fills in the first kind of id."""
    kinds = [name for name in declared_columns(samples) if name in samples] or [f"{ID_PREFIX}group"]
    own = samples.get(kinds[0], pd.Series("", samples.index))
    return samples.assign(**{kinds[0]: _merged_groups(own, listed, path)})


def with_declared_groups(samples: pd.DataFrame, scope: str | None) -> pd.DataFrame:
    """Samples that share an id of any kind share a `declared_group`."""
    kinds = id_columns(samples)
    if not {FILE_ID, ORIGINAL_ID} & set(kinds) and ((samples[kinds] != "").sum(axis=1) <= 1).all():
        # With one id a sample, sources may call it what they like.
        own = sum((samples[kind] for kind in kinds), pd.Series("", samples.index))
        groups = scoped_groups(own, samples.domain_id, scope)
        return samples.drop(columns=kinds).assign(declared_group=groups)
    ids = {
        kind: scoped_groups(samples[kind], samples.domain_id, scope or "global") for kind in kinds
    }
    named = pd.concat(
        (kind.removeprefix(ID_PREFIX) + " " + each.reset_index(drop=True))[
            (each != "").to_numpy()
        ].sort_values()
        for kind, each in ids.items()
    )
    # Ids come first among the nodes, so that each set is named after its first id.
    node, names = pd.factorize(named)
    first = components(len(names) + len(samples), node, len(names) + named.index.to_numpy())
    joined = np.append(names, [""] * len(samples))[first[len(names) :]]
    return samples.assign(**ids, declared_group=joined)


def scoped_groups(groups: pd.Series, domains: pd.Series, scope: str | None) -> pd.Series:
    groups = groups.map(usual_spellings(groups))
    if scope == "global" or not (groups != "").any():
        return groups
    # A patient seen by two cameras of one site is one patient, so only the outer level scopes.
    sites = domains.map({name: name.partition("/")[0] for name in domains.unique()})
    if scope == "domain":
        return (sites + "/" + groups).where(groups != "", "")
    spread = sites[groups != ""].groupby(groups).nunique()
    if len(shared := spread.index[spread > 1]):
        raise InputError(
            f"Expected each group id in one domain, found {format_count(len(shared), 'id')} in several: "
            f"'{shared[0]}' is in {format_list(sorted(set(sites[groups == shared[0]])))}. Set the "
            "dataset's `group_scope` in params.yaml: `global` if that is one patient or video, "
            "`domain` if each domain numbers its own."
        )
    return groups
