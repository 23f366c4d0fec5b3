"""Random problems, and plain solvers for them that share no code with the allocator."""

import itertools

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp

from optimizer.limits import SegmentLimit

SHAPES = ("smooth", "few_kinds", "flat_costs", "small_integers", "signed", "heavy", "proportional")


def draw_amounts(random, rows, offers, shape):
    size = (rows, offers)
    value, cost = random.normal(1, 1, size), random.uniform(0.2, 3, size)
    if shape == "flat_costs":
        cost = np.tile(random.integers(1, 6, offers), (rows, 1)).astype(float)
    elif shape == "small_integers":
        value, cost = random.integers(-1, 4, size) * 1.0, random.integers(0, 4, size) * 1.0
    elif shape == "signed":
        cost = random.normal(0.7, 1, size) * (random.random(size) > 0.1)
    elif shape == "heavy":
        scale = random.lognormal(0, 2.5, (rows, 1))
        value, cost = value * scale, cost * scale ** random.uniform(0, 1)
    elif shape == "proportional":
        value = 0.5 * cost
    amounts = {
        "value": value,
        "cost": cost,
        "profit": value * random.uniform(1, 3, (rows, 1)).round() - cost,
        "face_value": np.tile(random.integers(1, 9, offers), (rows, 1)).astype(float),
    }
    if shape == "few_kinds":
        kinds = random.integers(0, min(rows, random.integers(1, 9)), rows)
        amounts = {name: amount[kinds] for name, amount in amounts.items()}
    return amounts


def draw_case(seed, rows, offers):
    """Keyword arguments for `allocate` that mix every limit, at scales far from 1."""
    random = np.random.default_rng(seed)
    case = draw_amounts(random, rows, offers, SHAPES[seed % len(SHAPES)])
    worth, money = 10.0 ** random.choice([-5, 0, 0, 3]), 10.0 ** random.choice([-2, 0, 0, 6])
    case = {name: amount * (worth if name == "value" else money) for name, amount in case.items()}
    whole_cost = np.abs(case["cost"]).mean(axis=1).sum()

    def sometimes(chance):
        return random.random() < chance

    if sometimes(0.8):
        case["budget"] = whole_cost * random.choice([0, 0.002, 0.05, 0.2, 0.3, 0.6, 5])
    if sometimes(0.4):
        case["min_roi"] = random.choice([0, 0.5, 1.5, 3, 6])
    if sometimes(0.4):
        case["stock"] = [random.choice([None, 0, rows // 10, rows // 3]) for _ in range(offers)]
    if sometimes(0.25):
        case["max_contacts"] = int(rows * random.random())
    if sometimes(0.2):
        case["max_face_value"] = rows * money * random.uniform(0.2, 3)
    if sometimes(0.2):
        case["max_cost_per_conversion"] = money / worth * random.uniform(0.3, 1.5)
    if sometimes(0.2):
        case["target"] = np.abs(case["value"]).mean(axis=1).sum() * random.uniform(0, 0.3)
    if sometimes(0.3):
        case["eligible"] = random.random((rows, offers)) < 0.7
    if sometimes(0.15):
        case["pinned"] = np.where(random.random(rows) < 0.1, random.integers(-1, offers, rows), -2)
    if sometimes(0.4):
        case["segments"] = {"region": random.integers(0, 3, rows), "age": np.arange(rows) % 2}
        offer = int(random.integers(-1, offers))
        candidates = [
            SegmentLimit("region", budget=whole_cost * random.uniform(0.01, 0.2)),
            SegmentLimit("region", offer=offer, min_share=0.1),
            SegmentLimit("age", offer=offer, max_share=0.5),
            SegmentLimit("age", "0", min_count=rows // 8, max_count=rows // 4),
            SegmentLimit(offer=0, budget=whole_cost * 0.1),
        ]
        case["segment_limits"] = [limit for limit in candidates if sometimes(0.4)]
    return case


def with_nothing(amount):
    return np.pad(np.asarray(amount, float), ((0, 0), (1, 0)))


def allowed_options(case):
    rows, offers = case["value"].shape
    allowed = np.ones((rows, offers + 1), bool)
    allowed[:, 1:] = case.get("eligible", True)
    pinned = case.get("pinned", np.full(rows, -2))
    allowed[pinned > -2] = np.eye(offers + 1, dtype=bool)[pinned[pinned > -2] + 1]
    return allowed


def difference(first, second):
    return np.where(np.isclose(first, second, rtol=1e-14, atol=0), 0, first - second)


def dense_rows(case):
    """Each limit as (customers × options coefficients, the most that they may add up to)."""
    value, cost = with_nothing(case["value"]), with_nothing(case["cost"])
    contact, option = with_nothing(np.ones_like(case["value"])), np.eye(value.shape[1])
    rows = []
    if "budget" in case:
        rows.append((cost, case["budget"]))
    if "min_roi" in case:
        rows.append((difference(case["min_roi"] * cost, with_nothing(case["profit"])), 0))
    for offer, stock in enumerate(case.get("stock", [])):
        if stock is not None:
            rows.append((contact * option[offer + 1], stock))
    if "max_contacts" in case:
        rows.append((contact, case["max_contacts"]))
    if "max_face_value" in case:
        rows.append((with_nothing(case["face_value"]), case["max_face_value"]))
    if "max_cost_per_conversion" in case:
        rows.append((difference(cost, case["max_cost_per_conversion"] * value), 0))
    if "target" in case:
        rows.append((-value, -case["target"]))
    for limit in case.get("segment_limits", []):
        labels = case["segments"][limit.column] if limit.column else np.zeros(len(value), int)
        for label in np.unique(labels):
            if limit.value in (None, str(label)):
                inside = (labels == label)[:, None]
                count = inside * (contact if limit.offer is None else option[limit.offer + 1])
                for stated, coefficients, per in (
                    (limit.budget, count * cost, 1),
                    (limit.max_count, count, 1),
                    (limit.min_count, -count, -1),
                    (limit.max_share, count, inside.sum()),
                    (limit.min_share, -count, -inside.sum()),
                ):
                    if stated is not None:
                        rows.append((coefficients, stated * per))
    return rows


def objective(case):
    return -with_nothing(case["cost"]) if "target" in case else with_nothing(case["value"])


def total(coefficients, choice):
    return coefficients[np.arange(len(coefficients)), choice + 1].sum(axis=-1)


def is_feasible(case, choice, tolerance=1e-9):
    feasible = total(~allowed_options(case), choice) == 0
    for coefficients, most in dense_rows(case):
        size = total(np.abs(coefficients), choice) + abs(most)
        feasible &= total(coefficients, choice) <= most + tolerance * size
    return feasible


def brute_force(case):
    """The best objective, or None."""
    rows, offers = case["value"].shape
    choices = np.array(list(itertools.product(range(-1, offers), repeat=rows)))
    choices = choices[is_feasible(case, choices, 1e-13)]
    return total(objective(case), choices).max() if len(choices) else None


def general_solver(case, whole=True, seconds=20):
    """The best objective that HiGHS finds on the whole program, or None."""
    gains, allowed = objective(case), allowed_options(case)
    one_each = sparse.kron(sparse.eye(len(gains)), np.ones((1, gains.shape[1])))
    constraints = [LinearConstraint(one_each, 1, 1)]
    for coefficients, most in dense_rows(case):
        scale = np.median(np.abs(coefficients[coefficients != 0])) if coefficients.any() else 1
        constraints.append(LinearConstraint(coefficients.ravel() / scale, ub=most / scale))
    scale = np.median(np.abs(gains[gains != 0])) / 100 if gains.any() else 1
    found = milp(
        -gains.ravel() / scale,
        constraints=constraints,
        integrality=whole,
        bounds=Bounds(0, allowed.ravel()),
        options={"mip_rel_gap": 1e-6, "time_limit": seconds},
    )
    if found.x is None:
        assert found.status == 2, found.message
        return None
    return gains.ravel() @ (found.x.round() if whole else found.x)
