"""Join samples into groups by the ids that sources and groups.csv declare.

Each kind of id, such as a patient, a video or a device, is a column such as "id:patient".
"""

from pathlib import Path

import numpy as np
import pandas as pd

from foldproof.data.layouts.roles import FILE_ID, ID_PREFIX, ORIGINAL_ID
from foldproof.data.names import id_key, usual_spellings, without_leading_zeros
from foldproof.links.groups import components
from foldproof.utils.errors import InputError
from foldproof.utils.text import format_count, format_list

# Ids that nobody declared are no input of a frozen split, so they have columns of their own.
# Splits keep the recognised ones together, and a possible one raises a question if it crosses.
RECOGNISED_PREFIX = "recognised:"
POSSIBLE_PREFIX = "possible:"
# The possible id that joins 007 and 7.
LEADING_ZEROS = "leading_zeros"
# A spreadsheet shows a long number like this, and loses its last digits when it is saved.
_ROUNDED_NUMBER = r"\d[.,]\d{1,5}E\+\d\d"


def columns_with(prefix: str, samples: pd.DataFrame) -> list[str]:
    return [name for name in samples if name.startswith(prefix)]


def id_columns(samples: pd.DataFrame) -> list[str]:
    """Return the names of the columns that hold a kind of id."""
    return columns_with(ID_PREFIX, samples)


def declared_id_columns(samples: pd.DataFrame) -> list[str]:
    """Return the columns with the ids that the user declared, starting with the first kind."""
    if columns := id_columns(samples):
        return [name for name in columns if name not in (FILE_ID, ORIGINAL_ID)]
    return ["declared_group"]


def merge_listed_groups(samples: pd.DataFrame, listed: dict[str, str], path: Path) -> pd.DataFrame:
    """Fill in the first kind of id with the groups `listed` by sample id in groups.csv."""
    existing = (name for name in declared_id_columns(samples) if name in samples)
    column = next(existing, f"{ID_PREFIX}group")
    from_sources = samples.get(column, pd.Series("", samples.index))
    for sample_id, group in from_sources[from_sources != ""].items():
        if listed.get(sample_id, group).casefold() != group.casefold():
            raise InputError(
                f"{path}: expected the group '{group}' for {sample_id}, as its source says, found "
                f"'{listed[sample_id]}'. Declare each sample's group in one place."
            )
    merged = [listed.get(sample_id, group) for sample_id, group in from_sources.items()]
    return samples.assign(**{column: merged})


def add_declared_groups(samples: pd.DataFrame, scope: str | None) -> pd.DataFrame:
    """Add the column `declared_group`, which is equal for samples that share an id of any kind."""
    columns = id_columns(samples)
    has_derived_ids = FILE_ID in columns or ORIGINAL_ID in columns
    if not has_derived_ids and ((samples[columns] != "").sum(axis=1) <= 1).all():
        # With at most one id a sample, its kind is immaterial: sources may call it what they like.
        only_id = sum((samples[column] for column in columns), pd.Series("", samples.index))
        groups = apply_group_scope(only_id, samples.domain_id, scope)
        return samples.drop(columns=columns).assign(declared_group=groups)
    ids_by_column = {
        column: apply_group_scope(samples[column], samples.domain_id, scope or "global")
        for column in columns
    }
    return samples.assign(**ids_by_column, declared_group=join_ids(ids_by_column, len(samples)))


def settle_leading_zeros(samples: pd.DataFrame, choice: str | None) -> pd.DataFrame:
    """Join the ids that differ only in leading zeros, or without a `choice`, mark them."""
    if choice == "keep":
        return samples
    for column in [*id_columns(samples), *columns_with(RECOGNISED_PREFIX, samples)]:
        ids = samples[column]
        usual = ids.map(usual_spellings(ids, lambda name: without_leading_zeros(id_key(name))))
        if usual.nunique() == len(set(map(id_key, ids.unique()))):
            continue
        if choice == "ignore":
            samples = samples.assign(**{column: usual})
        else:
            samples = samples.assign(**{f"{POSSIBLE_PREFIX}{LEADING_ZEROS}": usual})
    return samples


def all_ids_joined(samples: pd.DataFrame) -> pd.Series:
    """Return a name that is equal for samples that share a declared or a recognised id."""
    recognised = columns_with(RECOGNISED_PREFIX, samples)
    if not recognised:
        return samples.declared_group
    ids_by_column = {column: samples[column] for column in ("declared_group", *recognised)}
    return pd.Series(join_ids(ids_by_column, len(samples)), samples.index)


def in_one_spelling(ids: pd.Series) -> pd.Series:
    """Return each id as it is most often written, or raise if a spreadsheet has cut it short."""
    distinct = pd.Series(ids.unique(), dtype=object)
    rounded = distinct[distinct.str.fullmatch(_ROUNDED_NUMBER)]
    if len(rounded):
        raise InputError(
            f"Expected whole ids, found {format_list(rounded, 3)}: a spreadsheet has rounded long "
            "numbers. Export the table again, with its column of ids formatted as text."
        )
    return ids.map(usual_spellings(ids, id_key))


def join_ids(ids_by_column: dict[str, pd.Series], n_samples: int) -> np.ndarray:
    """Return each sample's connected set of ids, named such as "patient 7", or "" without ids."""
    # An edge joins a sample, whose position is in the index, and one of its ids.
    edges_by_column = []
    for column, ids in ids_by_column.items():
        names = column.removeprefix(ID_PREFIX) + " " + ids.reset_index(drop=True)
        edges_by_column.append(names[(ids != "").to_numpy()].sort_values())
    edges = pd.concat(edges_by_column)
    # Ids come before samples among the nodes, so that each set is named after its first id.
    id_nodes, id_names = pd.factorize(edges)
    n_ids = len(id_names)
    first_nodes = components(n_ids + n_samples, id_nodes, n_ids + edges.index.to_numpy())
    node_names = np.append(id_names, [""] * n_samples)
    return node_names[first_nodes[n_ids:]]


def apply_group_scope(groups: pd.Series, domains: pd.Series, scope: str | None) -> pd.Series:
    """Return the group ids in one spelling, and prefixed with their site if `scope` is "domain".

    Without a scope, raise an error if an id occurs at two sites, since that is ambiguous.
    """
    groups = in_one_spelling(groups)
    if scope == "global" or not (groups != "").any():
        return groups
    # A patient seen by two cameras of one site is one patient, so only the outer level scopes.
    sites = domains.map({name: name.partition("/")[0] for name in domains.unique()})
    if scope == "domain":
        return (sites + "/" + groups).where(groups != "", "")
    site_counts = sites[groups != ""].groupby(groups).nunique()
    ambiguous = site_counts.index[site_counts > 1]
    if len(ambiguous):
        example = ambiguous[0]
        raise InputError(
            f"Expected each group id in one domain, found {format_count(len(ambiguous), 'id')} in "
            f"several: '{example}' is in {format_list(sorted(set(sites[groups == example])))}. Set "
            "the dataset's `group_scope` in params.yaml: `global` if that is one patient or video, "
            "`domain` if each domain numbers its own."
        )
    return groups
