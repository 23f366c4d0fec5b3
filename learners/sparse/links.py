"""How a baseline and an effect, each a sum of terms, make an expected outcome."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

_BLENDS = np.linspace(0, 1, 5)
_BLEND_CHANCES = np.array([0.36, 0.06, 0.06, 0.06, 0.46])
_SOFT = 0.2  # an added effect is exact until this share of the room to a bound is left


class Responded(NamedTuple):
    """The expected outcome, and its derivatives."""

    level: np.ndarray
    by_baseline: np.ndarray
    by_effect: np.ndarray
    by_blend: np.ndarray


@dataclass(frozen=True)
class Link:
    """inverse link(start + baseline + blend × effect) + (1 - blend) × slope at start × effect.

    With a blend of 1 an offer multiplies the odds (or the amount); with 0 it adds to the rate.
    Campaigns of both sorts exist, and the wrong one invents differences, so the blend is learned.
    """

    kind: str  # "identity", "log" or "logit"
    start: float
    blend: float

    @classmethod
    def at(cls, kind: str, level: float, blend: float) -> Link:
        odds = level / (1 - level) if kind == "logit" else level
        return cls(kind, float(level if kind == "identity" else np.log(odds)), blend)

    def respond(self, baseline: np.ndarray, effect: np.ndarray) -> Responded:
        if self.kind == "identity":
            ones = np.ones_like(effect)
            return Responded(self.start + baseline + effect, ones, ones, np.zeros_like(effect))
        usual_slope = float(self._inverse(np.array(self.start))[1])
        inner, slope = self._inverse(self.start + baseline + self.blend * effect)
        added = (1 - self.blend) * usual_slope * effect
        level, outer_slope = inner + added, np.full_like(inner, usual_slope)
        used = -added / inner
        if self.kind == "logit":
            used = np.maximum(used, added / (1 - inner))
        # Near a bound the added part bends, so that the bound is never reached.
        if (bent := used > 1 - _SOFT).any():
            used = used[bent]
            left = _SOFT**2 / (2 * _SOFT - 1 + used)
            level[bent] = inner[bent] + added[bent] * (1 - np.maximum(left, 0.01)) / used
            outer_slope[bent] *= (left / _SOFT) ** 2
            slope[bent] *= left + (left / _SOFT) ** 2 * used
        gap = slope - outer_slope
        return Responded(level, slope, outer_slope + self.blend * gap, gap * effect)

    def likeliest_blend(self, slope: float, information: float) -> float:
        """The blend's posterior mean, given the log evidence's shape at the present one."""
        change = _BLENDS - self.blend
        evidence = slope * change - information * change**2 / 2
        chances = _BLEND_CHANCES * np.exp(evidence - evidence.max())
        return float(chances @ _BLENDS / chances.sum())

    def _inverse(self, linked: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if self.kind == "log":
            level = np.exp(np.clip(linked, -12, 8))
            return level, level.copy()
        level = 1 / (1 + np.exp(-np.clip(linked, -11, 11)))
        return level, level * (1 - level)
