"""How good a learner's effects are, given the truth."""

import numpy as np

from benchmarks.peers import Guess
from scenarios.simulate.draw import Simulation

REACHES = (0.1, 0.25, 0.5)


def true_effects(simulation: Simulation) -> np.ndarray:
    levels = simulation.revenue if simulation.conversion is None else simulation.conversion
    return levels[:, 1:] - levels[:, :1]


def true_costs(simulation: Simulation) -> np.ndarray:
    """The same for every learner, so that plans differ only by their effects."""
    sending = simulation.kind.send_costs
    costs = np.tile(list(sending.values()), (len(simulation.customer_features), 1))
    if simulation.amounts:
        costs += simulation.conversion[:, 1:] * [simulation.amounts[offer] for offer in sending]
    return costs


def choices_at(price: float, effect: np.ndarray, cost: np.ndarray) -> np.ndarray:
    surplus = effect - price * cost
    return np.eye(effect.shape[1])[surplus.argmax(axis=1)] * (surplus > 0)


def best_plan(effect: np.ndarray, cost: np.ndarray, budget: float) -> np.ndarray:
    """Each customer's share of each offer in the linear program's optimum; ties split evenly."""
    low, high = 0.0, 1.01 * max((effect / cost).max(), 0)
    generous, frugal = choices_at(low, effect, cost), np.zeros_like(effect)
    if (generous * cost).sum() <= budget:
        return generous
    for _ in range(24):
        price = (low + high) / 2
        plan = choices_at(price, effect, cost)
        if (plan * cost).sum() > budget:
            low, generous = price, plan
        else:
            high, frugal = price, plan
    share = (budget - (frugal * cost).sum()) / ((generous - frugal) * cost).sum()
    return frugal + share * (generous - frugal)


def budget_reaching(reach: float, effect: np.ndarray, cost: np.ndarray) -> float:
    """What the best plan spends when it reaches this share of customers, or all who gain."""
    returns = (effect / cost).max(axis=1)
    reached = np.argsort(-returns)[: round(reach * len(returns))]
    reached = reached[returns[reached] > 0]
    chosen = (effect - returns[reached[-1]] * cost).argmax(axis=1)
    return cost[reached, chosen[reached]].sum()


def measure(guess: Guess, simulation: Simulation) -> dict[str, float]:
    """Plan measures are left out where no offer does anything, interval ones with no interval."""
    truth, cost = true_effects(simulation), true_costs(simulation)
    found = accuracy(guess, truth)
    if truth.max() > 0:
        gains = []
        for reach in REACHES:
            budget = budget_reaching(reach, truth, cost)
            plan, best = best_plan(guess.effect, cost, budget), best_plan(truth, cost, budget)
            gains.append([(plan * truth).sum(), (best * truth).sum(), (plan * guess.effect).sum()])
        gained, possible, promised = np.transpose(gains)
        found["lost_gain"] = np.mean(1 - gained / possible)
        found["overstatement"] = promised.sum() / gained.sum() if gained.any() else np.nan
    return found


def accuracy(guess: Guess, truth: np.ndarray) -> dict[str, float]:
    found = {"rmse": np.sqrt(np.mean((guess.effect - truth) ** 2))}
    if guess.lower is not None:
        miss = np.maximum(guess.lower - truth, 0) + np.maximum(truth - guess.upper, 0)
        found["coverage"] = np.mean(miss == 0)
        found["winkler"] = np.mean(guess.upper - guess.lower + 2 / 0.05 * miss)
    return found
