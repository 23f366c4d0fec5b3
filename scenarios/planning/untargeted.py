"""The simpler policies that a plan is compared with, as m × K shares of a fold."""

import numpy as np

from optimizer.blocks import FREE
from scenarios.campaign.priced import Priced
from scenarios.campaign.spec import Objective


class Untargeted:
    """Ways to spend what a plan spends without using its effects. Pins and eligibility hold."""

    def __init__(self, priced: Priced, weight: np.ndarray, plan: np.ndarray) -> None:
        free = (priced.pinned == FREE)[:, None]
        self._priced, self._weight = priced, weight
        self._fixed = plan * ~free
        self._open = priced.eligible & free
        self._cost = weight[:, None] * priced.worth.spend
        self._spend = float(np.vdot(plan * free, self._cost))
        self._counts = weight @ (plan * free)

    def everyone(self, offer: int) -> np.ndarray:
        return self._fixed + self._only(offer)

    def random(self) -> np.ndarray:
        """The plan's mix of offers, sent at random."""
        shares = self._mix()
        cost = float(np.vdot(shares, self._cost))
        scale = self._spend / cost if cost > 0 else 1
        return self._fixed + shares * min(scale, 1 / (shares.sum(axis=1).max() or 1))

    def likeliest_buyers(self) -> np.ndarray:
        """The plan's mix of offers, sent to those most likely to buy without one."""
        shares = self._mix()
        shares /= np.maximum(shares.sum(axis=1, keepdims=True), 1e-300)
        size, room = (shares * self._cost).sum(axis=1), self._spend
        if room <= 0:
            size, room = shares.sum(axis=1) * self._weight, float(self._counts.sum())
        # Equally likely customers share alike, so that row order decides nothing.
        _, rank = np.unique(-self._priced.likelihood, return_inverse=True)
        size = np.bincount(rank, size)
        reached = np.clip((room - (np.cumsum(size) - size)) / np.maximum(size, 1e-300), 0, 1)
        return self._fixed + shares * reached[rank, None]

    def best_single_offer(self, objective: Objective, stock: dict[int, float]) -> np.ndarray:
        """The one offer that is predicted to do best at random, within its stock."""
        reach = self._weight @ self._open
        cost = (self._cost * self._open).sum(axis=0)
        share = np.where(cost > self._spend, self._spend / np.maximum(cost, 1e-300), 1)
        for offer, count in stock.items():
            share[offer] = min(share[offer], count / (reach[offer] or 1))
        value = self._weight @ (self._priced.worth.known()[objective] * self._open)
        best = int(np.argmax(share * value))
        return self._fixed + share[best] * self._only(best)

    def _only(self, offer: int) -> np.ndarray:
        return self._open * (np.arange(self._open.shape[1]) == offer)

    def _mix(self) -> np.ndarray:
        return self._open * (self._counts / np.maximum(self._weight @ self._open, 1e-300))
