"""Budgets for many segments, which are rounded apart and whose proofs are added up."""

import numpy as np
import pytest

from liftplan import SegmentLimit, allocate
from optimizer import core
from tests.optimizer.oracles import draw_amounts, general_solver
from tests.optimizer.test_against_solvers import assert_reaches


def stores(seed, count, size, shape="smooth"):
    case = draw_amounts(np.random.default_rng(seed), count * size, 2, shape)
    each = 0.21 * size
    limits = [SegmentLimit("store", budget=each)]
    store = np.arange(count * size) % count
    return case | {"segments": {"store": store}, "segment_limits": limits}, each


def test_a_plan_for_many_stores_is_as_good_as_each_store_solved_alone():
    case, each = stores(0, 40, 70)
    alone = (
        general_solver(
            {name: case[name][store::40] for name in ("value", "cost")} | {"budget": each}
        )
        for store in range(40)
    )
    assert_reaches(case | {"budget": 40 * each}, sum(alone))


@pytest.mark.parametrize("seed", range(8))
def test_proofs_hold_when_stores_share_limits(seed, monkeypatch):
    monkeypatch.setattr(core, "SEARCH_EFFORT", 300)  # too little to solve them in one piece
    case, each = stores(seed, 5, 12, ("smooth", "signed", "heavy", "small_integers")[seed % 4])
    case |= {"budget": 4.8 * each} if seed < 4 else {"stock": [5, None], "min_roi": 3}
    assert_reaches(case, general_solver(case))


def test_more_overall_budget_gains_nothing_when_the_stores_cannot_spend_it():
    case, each = stores(1, 4, 200)
    costs = allocate(**case, budget=4 * each).limit_costs
    assert costs["gain"].iloc[0] == 0
    assert (costs["gain"].iloc[1:] > 0).all()
