"""Limits that contradict each other."""

import re

import numpy as np
import pytest

from liftplan import Infeasible, SegmentLimit, allocate
from tests.optimizer.oracles import brute_force, draw_amounts, draw_case

OVERALL = ("budget", "min_roi", "target", "max_contacts", "max_face_value")


def refusal(**case):
    with pytest.raises(Infeasible) as raised:
        allocate(**case)
    return raised.value


def test_only_the_limits_in_conflict_are_named():
    error = refusal(
        value=np.ones((100, 2)),
        cost=[2, 3],
        budget=50,
        stock=[None, 80],
        segment_limits=[SegmentLimit(min_share=0.4)],
    )
    assert error.nearest == {"budget": 80, "min_share among all customers": 0.25}
    assert str(error) == (
        "These limits contradict each other: budget = 50, min_share among all customers = 0.4. "
        "The nearest value that works is budget = 80, or min_share among all customers = 0.25."
    )


def test_a_nearest_value_names_the_other_limits_that_it_rests_on():
    error = refusal(value=np.ones(100), cost=2, budget=50, max_contacts=90, target=1000)
    assert str(error) == (
        "No plan can meet: target = 1000. "
        "The nearest value that works is target = 25 (given budget = 50)."
    )


def test_two_separate_conflicts_are_said_to_be_so():
    error = refusal(
        value=np.ones(9), cost=2, budget=-1, segment_limits=[SegmentLimit(min_count=10)]
    )
    assert "The nearest value that settles this is budget = 0." in str(error)
    assert "settles this is min_count among all customers = 9." in str(error)
    assert error.nearest == {"budget": None, "min_count among all customers": None}


def test_a_limit_on_many_segments_is_named_for_each():
    segments = {"shop": np.arange(120) % 12}
    limits = [SegmentLimit("shop", min_count=5)]
    error = refusal(
        value=np.ones(120), cost=2, budget=119, segments=segments, segment_limits=limits
    )
    shops = " or ".join(sorted(map(str, range(12))))
    assert f"budget = 119, min_count where shop is {shops} = 5." in str(error)
    assert error.nearest["budget"] == 120


@pytest.mark.parametrize("rows", [30, 20_000])
@pytest.mark.parametrize("money", [1e-3, 1, 1e9])
def test_the_values_as_printed_work_and_slightly_nearer_ones_do_not(rows, money):
    case = draw_amounts(np.random.default_rng(1), rows, 3, "smooth")
    case |= {"cost": case["cost"] * money, "budget": 0.1 * rows * money, "target": 0.9 * rows}
    remedies = str(refusal(**case)).split("works is")[1]
    printed = re.findall(r"(budget|target) = ([\d.e+-]*\d)", remedies)
    assert [name for name, _ in printed] == ["budget", "target"]
    for (name, text), nearer in zip(printed, (0.999, 1.001), strict=True):
        limit = float(text)
        plan = allocate(**case | {name: limit})
        assert plan.spend <= (case | {name: limit})["budget"]
        refusal(**case | {name: limit * nearer})


def test_nearest_values_are_the_edge_of_what_brute_force_can_do():
    checked = 0
    for seed in range(300):
        case = draw_case(seed, 5, 2)
        if brute_force(case) is not None:
            continue
        for name, limit in refusal(**case).nearest.items():
            if limit is not None and name in OVERALL:
                assert brute_force(case | {name: limit}) is not None
                nearer = limit + 0.01 * (case[name] - limit)
                assert brute_force(case | {name: nearer}) is None
                checked += 1
    assert checked >= 20
