"""What the sparse terms leave behind: many small smooth waves, under one learned scale.

Real responses are seldom exactly sparse. Where the residuals show more, the waves take up some of
it and widen the intervals by the rest; where they do not, their scale is near zero.
"""

from dataclasses import dataclass
from functools import cache
from itertools import combinations

import numpy as np

from learners.features import WIDTH
from learners.sparse.basis import Basis, padded
from learners.sparse.chain import Evidence
from learners.sparse.posterior import Posterior
from learners.sparse.shapes import Catalogue, Family
from learners.sparse.working import Working

_MOST_FEATURES = 12
_ORDERS = np.arange(1, 6)
_BASELINE, _EFFECT = range(2)

# A term, whether it is in the baseline or in the effects, and its size in each arm.
_Unknown = tuple[int, int, np.ndarray]


@dataclass(frozen=True)
class Ripples:
    basis: Basis  # the leading terms, whose coefficients make way, and then the waves
    coefficients: np.ndarray  # terms × arms
    variance: np.ndarray  # by offer: what stays unknown, on average over customers


def fit_ripples(
    working: Working, basis: Basis, posterior: Posterior, relevance: np.ndarray
) -> Ripples:
    """A ridge regression of the residual on waves in the features that have proved relevant."""
    effects = posterior.effects
    arms = effects.shape[1]
    count = int(np.clip(working.precision @ working.responded.by_effect**2 / 15, 24, 90))
    waves = _waves(working.sample.catalogue, relevance, working.typical, count)
    in_baseline, in_effect = posterior.inclusion[0] > 0.4, posterior.inclusion[1:].sum(axis=0) > 0.4
    leading = np.flatnonzero(in_baseline | in_effect)
    both = basis.take(leading).joined(waves)
    directions, shares = _directions(posterior)

    held: list[_Unknown] = [(0, _EFFECT, offer) for offer in np.eye(arms)[1:]]
    for at, term in enumerate(leading):
        if in_baseline[term]:
            held.append((at, _BASELINE, np.ones(arms)))
        if term and in_effect[term]:
            held.append((at, _EFFECT, effects[term] / (np.abs(effects[term]).max() + 1e-30)))
    places = range(len(leading), len(both.centres))
    unknowns = held + [(at, _BASELINE, np.ones(arms)) for at in places]
    unknowns += [(at, _EFFECT, direction) for direction in directions for at in places]
    place, role, vector = (np.array(part) for part in zip(*unknowns, strict=True))
    evidence = working.evidence(both, of_residual=True)
    column = place + role * (len(evidence.gram) - 1 - len(both.centres))

    # The more the found terms vary, the more is likely to be hiding beside them.
    found = (effects[1:].T @ basis.values(working.typical)[1:]).var(axis=1).sum() / max(arms - 1, 1)
    expected = 0.1 * working.baseline.std() + 0.01, 0.3 * np.sqrt(found) + 0.01
    solution, left = _solve(
        *_normal_equations(evidence, column, vector), len(held), len(places), expected
    )
    coefficients = np.zeros((len(both.centres), arms))
    by_arm = np.where(role[:, None] == _EFFECT, vector, np.arange(arms) == 0)
    np.add.at(coefficients, place, solution[:, None] * by_arm)
    return Ripples(both, coefficients, shares * left)


def _waves(catalogue: Catalogue, relevance: np.ndarray, codes: np.ndarray, count: int) -> Basis:
    """The likeliest products of cosines and categories, each scaled by its prior spread."""
    tables, features, variances = [], [], []
    ranked = np.argsort(-relevance, kind="stable")
    for feature in ranked[catalogue.probes[ranked] > 0][:_MOST_FEATURES]:
        start = catalogue.starts[feature]
        if catalogue.family[start] == Family.GROUP:
            own = catalogue.tables[start : start + min(catalogue.probes[feature], 8)]
            shares = np.full(len(own), 1 / max(len(own) - 1, 1))
        else:
            own = np.cos(np.pi * _ORDERS[:, None] * catalogue.tables[catalogue.bounded(start)])
            shares = _ORDERS**-1.5
        share = np.bincount(codes[feature], minlength=WIDTH) / codes.shape[1]
        centred = own - (own @ share)[:, None]
        tables.append(centred / (np.sqrt(centred**2 @ share)[:, None] + 0.05))
        features += [feature] * len(own)
        variances.append(0.7 * relevance[feature] * shares)
    # Position -1 stands for no factor.
    table = np.vstack([*tables, np.ones(WIDTH)], dtype=np.float32)
    feature_of, variance = np.array([*features, -1]), np.concatenate([*variances, [1]])
    likely = np.append(np.argsort(-variance[:-1], kind="stable"), -1)
    waves = likely[_products(len(features))]
    first, second, third = feature_of[waves].T
    waves = waves[(first != second) & (first != third) & ((second != third) | (second < 0))]
    waves = waves[np.argsort(-variance[waves].prod(axis=1), kind="stable")[:count]]
    prior, chosen = variance[waves].prod(axis=1), table[waves]
    chosen[:, 0] *= np.sqrt(prior / prior.sum())[:, None]
    return Basis(feature_of[waves], chosen, np.zeros(len(waves), np.float32))


@cache
def _products(factors: int) -> np.ndarray:
    """Ranks of factors: each alone, pairs of the likelier ones, and triples of the likeliest."""
    reaches = (factors, min(factors, 24), min(factors, 10))
    return padded(
        [ranks for size, most in enumerate(reaches, 1) for ranks in combinations(range(most), size)]
    )


def _directions(posterior: Posterior) -> tuple[np.ndarray, np.ndarray]:
    """The two main ways in which effects vary over the arms, and each offer's share of variance."""
    effects = posterior.coefficients[1:, 1:]
    offers = effects.shape[1]
    if not offers:
        return np.empty((0, 1)), np.empty(0)
    usual = posterior.profiles[:, 1, 1:].mean(axis=0)
    moments = effects.T @ effects + 0.003 * np.outer(usual, usual)
    moments = moments / np.trace(moments) * offers + 0.1 * (np.eye(offers) + 1)
    values, vectors = np.linalg.eigh(moments)
    return np.pad((vectors * np.sqrt(values)).T[-2:], ((0, 0), (1, 0))), np.diag(moments)


def _normal_equations(
    evidence: Evidence, column: np.ndarray, vector: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    matrix = np.zeros((len(column), len(column)))
    for arm, sizes in enumerate(vector.T):
        matrix += np.outer(sizes, sizes) * evidence.gram[:, :, arm][column][:, column]
    return matrix, (vector * evidence.scores[column]).sum(axis=1)


def _solve(
    matrix: np.ndarray, score: np.ndarray, held: int, waves: int, expected: tuple[float, float]
) -> tuple[np.ndarray, float]:
    """Every unknown's change, and the mean variance left in the effects' waves.

    The held terms are eliminated first, then the baseline's waves, each block with its own scale.
    """
    own = matrix[:held, :held]
    loading = np.linalg.solve(own + np.diag(1 + 1e-5 * np.diag(own)), matrix[:held, held:])
    score = score[held:] - score[:held] @ loading
    matrix = matrix[held:, held:] - matrix[held:, :held] @ loading
    inverse, _ = _shrunk_inverse(matrix[:waves, :waves], score[:waves], expected[0])
    through, baseline = inverse @ matrix[:waves, waves:], inverse @ score[:waves]
    score = score[waves:] - score[:waves] @ through
    inverse, left = _shrunk_inverse(
        matrix[waves:, waves:] - matrix[waves:, :waves] @ through, score, expected[1]
    )
    effect = inverse @ score
    solution = np.r_[baseline - through @ effect, effect]
    return np.r_[-loading @ solution, solution], left


def _shrunk_inverse(
    matrix: np.ndarray, score: np.ndarray, expected: float
) -> tuple[np.ndarray, float]:
    """The posterior covariance of coefficients that share a scale, averaged over that scale."""
    information, vectors = np.linalg.eigh(matrix)
    information = np.maximum(information, 0)
    steps = np.linspace(-3, 3, 25)  # the scale's prior is log-normal
    variances = (expected * np.exp(0.8 * steps))[:, None] ** 2
    left = variances / (1 + variances * information)
    evidence = (
        (left * (score @ vectors) ** 2 + np.log(left / variances)).sum(axis=1) - steps**2
    ) / 2
    chances = np.exp(evidence - evidence.max())
    left = chances @ left / chances.sum()
    return vectors * left @ vectors.T, float(information @ left / (information.sum() + 1e-12))
