"""The shapes that one feature can take in a term, each as a table over the feature's bins."""

from dataclasses import dataclass
from enum import IntEnum
from statistics import NormalDist

import numpy as np

from learners.features import MISSING, UNKNOWN, WIDTH, Column

_ALL_SUBSETS = 6  # up to this many categories, any group of them is one shape
_CUTS = np.linspace(0.0005, 0.9995, 1000)
_NORMAL_SCORES = np.array([NormalDist().inv_cdf(cut) for cut in _CUTS])


class Family(IntEnum):
    LINE = 0
    RAMP = 1
    HINGE = 2
    BUMP = 3
    STEP = 4
    GROUP = 5


# A number's prior, by family. A category has groups alone.
FAMILY_SHARES = np.array([0.35, 0.17, 0.11, 0.12, 0.25])


@dataclass(frozen=True)
class _Shapes:
    tables: np.ndarray  # shapes × WIDTH; the probes come first
    family: np.ndarray
    mass: np.ndarray  # prior, adding up to 1
    flips: np.ndarray  # it lies in 0..1, so that 1 - shape is another factor for a product
    probes: int  # the first few, which are enough to tell whether the feature matters


@dataclass(frozen=True)
class Catalogue:
    """Every feature's shapes in one list.

    Shape `s + count` is the mirror of shape `s`: the same alone, but another in a product.
    """

    tables: np.ndarray
    feature: np.ndarray
    family: np.ndarray
    mass: np.ndarray
    flips: np.ndarray
    starts: np.ndarray  # by feature, and one past the last
    probes: np.ndarray  # by feature

    @classmethod
    def of(cls, columns: tuple[Column, ...], codes: np.ndarray) -> Catalogue:
        parts = [
            _column_shapes(column, np.bincount(code, minlength=WIDTH) / len(code))
            for column, code in zip(columns, codes, strict=True)
        ]
        # An idle last feature spares every reader the case of having no shapes at all.
        parts.append(
            _Shapes(np.zeros((1, WIDTH)), np.array([Family.GROUP]), np.ones(1), np.ones(1, bool), 0)
        )
        sizes = [len(part.mass) for part in parts]
        return cls(
            np.concatenate([part.tables for part in parts], dtype=np.float32),
            np.repeat(np.arange(len(parts)), sizes),
            np.concatenate([part.family for part in parts]),
            np.concatenate([part.mass for part in parts]),
            np.concatenate([part.flips for part in parts]),
            np.cumsum([0, *sizes]),
            np.array([part.probes for part in parts]),
        )

    @property
    def count(self) -> int:
        return len(self.mass)

    def mirror(self, shape: int) -> int:
        return (shape + self.count) % (2 * self.count) if self.flips[shape % self.count] else shape

    def bounded(self, shape: int) -> int:
        """A line's stand-in within 0..1, which is the feature's rank. Others stay as they are."""
        own = shape % self.count
        if self.family[own] != Family.LINE or self.flips[own]:
            return shape
        return int(self.starts[self.feature[own]]) + 1


def _column_shapes(column: Column, shares: np.ndarray) -> _Shapes:
    if column.labels is None and len(column.values) > 2:
        return _number_shapes(column.values, shares)
    present = np.flatnonzero(shares)
    members = np.eye(len(present))[: len(present) if len(present) > 2 else len(present) - 1]
    singles = len(members)
    mass = np.ones(singles)
    if 3 < len(present) <= _ALL_SUBSETS:
        subsets = np.arange(1, 2 ** (len(present) - 1))[:, None] >> np.arange(len(present)) & 1
        subsets = subsets[(subsets.sum(axis=1) > 1) & (subsets.sum(axis=1) < len(present) - 1)]
        members = np.vstack([members, subsets])
        mass = np.r_[mass, np.full(len(subsets), 0.5 * singles / len(subsets))]
    tables = np.repeat((members @ shares[present])[:, None], WIDTH, axis=1)
    tables[:, present] = members
    family = np.full(len(mass), Family.GROUP)
    return _Shapes(tables, family, mass / max(mass.sum(), 1), np.ones(len(mass), bool), singles)


def _number_shapes(values: np.ndarray, shares: np.ndarray) -> _Shapes:
    share = shares[1 : len(values) + 1] / (1 - shares[MISSING])
    below = np.cumsum(share)
    rank = below - share / 2
    score = np.interp(rank, _CUTS, _NORMAL_SCORES)
    spread = values / np.abs(values).max()
    line = np.clip(_standard(np.clip(_standard(spread, share), -30, 30), share), -5, 6)
    lines = [line, rank]
    if share @ line**3 > 0.7:
        lines.append(
            _standard(
                np.log(line - line[0] + 0.1 * np.interp(0.5, rank, line - line[0]) + 0.02), share
            )
        )
        lines.append(_standard(np.sqrt(line - line[0]), share))
    centres = np.linspace(-1.2, 1.2, 7)[:, None]
    knots = np.interp([0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9], rank, line)[:, None]
    hinges = np.maximum(np.vstack([line - knots, knots - line]), 0)
    bumps = [np.exp(-0.5 * ((score - centres) / width) ** 2) for width in (0.45, 0.9)]
    ramps = [1 / (1 + np.exp((centres - score) / width)) for width in (0.2, 0.45)]
    cuts = np.flatnonzero((below[:-1] > 0.01) & (below[:-1] < 0.99))
    steps = np.arange(len(values)) > cuts[:, None]
    # A step between two common values is likelier than one inside a thin slice.
    step_mass = share[cuts] + share[cuts + 1]
    blocks = [
        (Family.LINE, np.array(lines), np.array([3.0, 1.0, 2.0, 1.0][: len(lines)])),
        (Family.RAMP, np.vstack(ramps), np.tile([1.0, 1, 2, 4, 2, 1, 1], 2)),
        (
            Family.HINGE,
            np.vstack([hinges, np.exp(0.6 * score), np.exp(-0.6 * score)]),
            np.tile([1.0, 1, 1, 3, 1, 1, 1], 3)[:16],
        ),
        (
            Family.BUMP,
            np.vstack([*bumps, score**2, np.abs(score)]),
            np.r_[np.tile([1.0, 1, 1, 2, 1, 1, 1], 2), 4, 2],
        ),
        (Family.STEP, steps, step_mass),
    ]
    body = np.vstack([block for _, block, _ in blocks])
    family = np.concatenate([np.full(len(block), kind) for kind, block, _ in blocks])
    mass = np.concatenate([FAMILY_SHARES[kind] * own / own.sum() for kind, _, own in blocks])
    flips = (family != Family.HINGE) & (body.min(axis=1) >= 0) & (body.max(axis=1) <= 1)
    # A missing value sits at each shape's mean, and has a shape of its own.
    tables = np.repeat((body @ share)[:, None], WIDTH, axis=1)
    tables[:, 1 : len(values) + 1] = body
    first_ramp = len(lines)
    probes = [0, 1, first_ramp, first_ramp + 3, first_ramp + 6, first_ramp + 14 + 16 + 3]
    if shares[MISSING] > 0:
        absent = np.zeros(WIDTH)
        absent[MISSING], absent[UNKNOWN] = 1, shares[MISSING]
        probes.append(len(tables))
        tables, flips = np.vstack([tables, absent]), np.r_[flips, True]
        family, mass = np.r_[family, Family.GROUP], np.r_[mass, 0.1]
    order = np.r_[probes, np.delete(np.arange(len(mass)), probes)]
    return _Shapes(
        tables[order], family[order], mass[order] / mass.sum(), flips[order], len(probes)
    )


def _standard(values: np.ndarray, share: np.ndarray) -> np.ndarray:
    centred = values - share @ values
    return centred / max(np.sqrt(share @ centred**2), 1e-300)
