"""How a trial's rows came to their arms: logged chances, weights and clusters."""

from collections.abc import Mapping, Sequence

import numpy as np

from scenarios.campaign.errors import InputError
from scenarios.campaign.tables.cells import Block, Column
from scenarios.campaign.tables.ids import hash_ids, read_ids, repeated_hashes
from scenarios.campaign.tables.numbers import read_numbers
from scenarios.campaign.tables.spelling import label_key, listed

_CHANCE = (
    "Give the chance of the arm that the row got, above 0 and at most 1, or remove data.propensity"
)
_ROUNDING = 0.02


def read_propensity(
    block: Block, named: str | Mapping[str, str], arm: np.ndarray, arms: Sequence[str]
) -> np.ndarray:
    """n chances of the arm received for one column, n × A for a column per arm."""
    if isinstance(named, str):
        chances = _chances(block[named])
        block[named].refuse(chances == 0, "a chance of 0", _CHANCE)
        _refuse_certainty(block[named], chances)
        return chances
    columns = {label_key(label): block[name] for label, name in named.items()}
    if absent := [label for label in arms[1:] if label_key(label) not in columns]:
        raise InputError(f"data.propensity has no column for {listed(absent)}. Add one per arm.")
    by_key = {key: _chances(column) for key, column in columns.items()}
    first, total = next(iter(columns.values())), np.sum(list(by_key.values()), axis=0)
    if (control := label_key(arms[0])) not in by_key:
        by_key[control], total = np.maximum(1 - total, 0), np.maximum(total, 1)
    first.refuse(
        np.abs(total - 1) > _ROUNDING,
        "chances of all arms that do not add up to 1",
        "Check the columns in data.propensity",
    )
    table = np.column_stack([by_key[label_key(label)] for label in arms])
    received = table[np.arange(len(arm)), arm]
    for code, label in enumerate(arms):
        columns.get(label_key(label), first).refuse(
            (received == 0) & (arm == code), "a chance of 0 for the arm received", _CHANCE
        )
    _refuse_certainty(first, received)
    return table / table.sum(axis=1, keepdims=True)


def read_weights(column: Column) -> np.ndarray:
    weights = read_numbers(column)
    column.refuse(~(weights > 0), "no weight above 0", "Give every row a positive weight")
    return weights


def cluster_hashes(column: Column) -> np.ndarray:
    return hash_ids(read_ids(column))


def customer_codes(id_hash: np.ndarray) -> np.ndarray | None:
    """None if no id comes twice."""
    return _dense(id_hash) if len(repeated_hashes([id_hash])) else None


def clusters(declared: np.ndarray | None, customers: np.ndarray | None) -> np.ndarray | None:
    """Dense codes that put together the rows that share a cluster's hash or a customer's code."""
    groupings = [] if declared is None else [_dense(declared)]
    groupings += [] if customers is None else [customers]
    if len(groupings) < 2:
        return groupings[0] if groupings else None
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    cluster, customer = groupings[0], groupings[1] + groupings[0].max() + 1
    size = customer.max() + 1
    links = coo_array((np.ones(len(cluster), dtype=bool), (cluster, customer)), shape=(size, size))
    return connected_components(links, directed=False)[1][cluster].astype(np.intp)


def _dense(hashes: np.ndarray) -> np.ndarray:
    return np.unique(hashes, return_inverse=True)[1]


def _chances(column: Column) -> np.ndarray:
    chances = read_numbers(column)
    column.refuse(~((chances >= 0) & (chances <= 1)), "no chance between 0 and 1", _CHANCE)
    return chances


def _refuse_certainty(column: Column, received: np.ndarray) -> None:
    if (received == 1).all():
        raise column.refusal(
            received == 1,
            "a chance of 1",
            "With no chance of another arm, no row can be compared. Give the chances that were "
            "used to draw the arms, or remove data.propensity",
        )
