"""The random part of a campaign, which lets its results serve as history."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from optimizer.blocks import FREE, NO_OFFER

GROUPS = ("planned", "holdout", "explore")
_GOLDEN_RATIO = 0x9E3779B97F4A7C15


def uniform(id_hash: np.ndarray, seed: int, stream: int) -> np.ndarray:
    """One number in [0, 1) per customer, which depends on neither row order nor blocks."""
    salt = np.uint64((seed * 16 + stream + 1) * _GOLDEN_RATIO % 2**64)
    return (pd.util.hash_array(id_hash + salt, categorize=False) >> np.uint64(11)) / 2.0**53


@dataclass(frozen=True)
class Lottery:
    """A `holdout` share gets nothing. An `explore` share gets any arm open to it, alike."""

    holdout: float
    explore: float
    seed: int

    @property
    def is_held(self) -> bool:
        return self.holdout + self.explore > 0

    def groups(self, id_hash: np.ndarray, allowed: np.ndarray, pinned: np.ndarray) -> np.ndarray:
        """Codes into `GROUPS`. Pinned customers, and those who can get nothing, take no part."""
        luck = uniform(id_hash, self.seed, stream=0)
        drawn = np.where(luck < self.holdout, 1, np.where(luck < self.holdout + self.explore, 2, 0))
        return np.where(_takes_part(allowed, pinned), drawn, 0)

    def pins(self, id_hash: np.ndarray, allowed: np.ndarray, pinned: np.ndarray) -> np.ndarray:
        """Fix the drawn customers before the rest are planned, so that limits cover both."""
        if not self.is_held:
            return pinned
        explored = draw_arms(_even_chances(allowed), uniform(id_hash, self.seed, stream=1)) - 1
        group = self.groups(id_hash, allowed, pinned)
        return np.select([group == 1, group == 2], [NO_OFFER, explored], pinned).astype(np.int16)

    def chances(self, intended: np.ndarray, allowed: np.ndarray, pinned: np.ndarray) -> np.ndarray:
        """m × (1 + K) chances of each arm, given what the plan would send if not drawn."""
        certain = np.eye(allowed.shape[1] + 1)[intended + 1]
        chances = (1 - self.holdout - self.explore) * certain
        chances += self.explore * _even_chances(allowed)
        chances[:, 0] += self.holdout
        return np.where(_takes_part(allowed, pinned)[:, None], chances, certain)


def draw_arms(chances: np.ndarray, luck: np.ndarray) -> np.ndarray:
    running = chances.cumsum(axis=1)
    return (luck[:, None] * running[:, -1:] >= running[:, :-1]).sum(axis=1)


def _takes_part(allowed: np.ndarray, pinned: np.ndarray) -> np.ndarray:
    return (pinned == FREE) & allowed.any(axis=1)


def _even_chances(allowed: np.ndarray) -> np.ndarray:
    open_arms = np.column_stack([np.ones(len(allowed), bool), allowed])
    return open_arms / open_arms.sum(axis=1, keepdims=True)
