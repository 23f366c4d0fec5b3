"""Which terms the next round's sampler gets to choose among."""

from dataclasses import dataclass

import numpy as np

from learners.sparse.basis import DEGREE, Basis, Term
from learners.sparse.posterior import Posterior
from learners.sparse.profiles import Profiles
from learners.sparse.search import Leader, Search
from learners.sparse.shapes import Catalogue

_MOST_KEPT = 120
_MOST_LINES = 32  # features that stay in as straight lines, however weak
_MOST_PARTNERS = 24  # features tried as one more factor of a term
_MOST_PAIRED = 12  # features whose lines are tried against every partner


@dataclass(frozen=True)
class Round:
    """What one round hands to the next."""

    kept: list[Term]
    baselines: list[Leader]  # the largest first
    effects: list[Leader]
    usage: np.ndarray  # 2 × features, within 0 and 1: use in the baseline, and in the effects
    strength: np.ndarray  # by feature: the best squared z score that the search saw
    profiles: np.ndarray

    @classmethod
    def first(cls, catalogue: Catalogue, profiles: Profiles) -> Round:
        features = len(catalogue.probes)
        return cls([], [], [], np.zeros((2, features)), np.zeros(features), profiles.vectors)

    @classmethod
    def of(
        cls,
        terms: list[Term],
        basis: Basis,
        scales: np.ndarray,
        posterior: Posterior,
        strength: np.ndarray,
    ) -> Round:
        def leaders(chance: np.ndarray, coefficients: np.ndarray) -> list[Leader]:
            size = np.abs(coefficients).max(axis=1) * (chance > 0.12)
            size[0] = 0
            largest = np.argsort(-size, kind="stable")[: min(8, np.count_nonzero(size))]
            return [Leader(terms[at], coefficients[at] / scales[at]) for at in largest]

        in_baseline, in_effect = posterior.inclusion[0], posterior.inclusion[1:].sum(axis=0)
        promise = posterior.promise + in_baseline + in_effect
        best = np.argsort(-promise, kind="stable")[:_MOST_KEPT]
        term, factor = np.nonzero(basis.features >= 0)
        usage = [
            np.bincount(basis.features[term, factor], chance[term], len(strength))
            for chance in (in_baseline, in_effect)
        ]
        coefficients = posterior.coefficients
        return cls(
            [terms[at] for at in best[promise[best] > 0.05]],
            leaders(in_baseline, np.broadcast_to(coefficients[:, :1], coefficients.shape)),
            leaders(in_effect, posterior.effects),
            np.minimum(usage, 1),
            strength,
            posterior.profiles[-1],
        )


def next_terms(
    search: Search, last: Round, profiles: Profiles, every_pair: bool
) -> tuple[list[Term], np.ndarray]:
    """The terms, and each feature's strength. `every_pair` looks for products with no parent."""
    catalogue = search.catalogue

    def ranked(strength: np.ndarray) -> np.ndarray:
        order = np.argsort(-last.usage.T @ [1, 2] - 0.01 * np.log1p(strength), kind="stable")
        return order[catalogue.probes[order] > 0]

    def lines(features: np.ndarray) -> list[Term]:
        return [(shape,) for shape in catalogue.starts[features].tolist()]

    partners = ranked(last.strength)[:_MOST_PARTNERS]
    leaders = last.effects[:5] + last.baselines[:5]
    parents = [leader.term for leader in leaders if len(leader.term) < DEGREE]
    if every_pair:
        parents += lines(partners[:_MOST_PAIRED])
    directions, shares = _directions(search, last, profiles)
    roles = np.minimum(np.arange(len(shares)), 1)
    favour = np.log(shares[:, None] * (0.3 + last.usage[roles]))
    found, strength = search.additions(list(dict.fromkeys(parents)), partners, directions, favour)
    found += search.variants(last.effects, 5) + search.variants(last.baselines, 3)
    found += search.mergers(last.effects[:4]) + search.mergers(last.baselines[:3])
    return [*last.kept, *lines(ranked(strength)[:_MOST_LINES]), *found], strength


def _directions(search: Search, last: Round, profiles: Profiles) -> tuple[np.ndarray, np.ndarray]:
    """The profiles as contrasts, which no baseline term can mimic, and their prior shares."""
    rows = search.residuals
    weight = np.diff(np.r_[0, np.cumsum(rows.curvature, dtype=float)][rows.bounds])
    directions, shares = last.profiles.copy(), np.r_[1, profiles.shares[1:]]
    directions[1:] -= (directions[1:] @ weight / weight.sum())[:, None]
    # With one offer, every contrast is the same.
    return (directions[:2], np.ones(2)) if len(weight) == 2 else (directions, shares)
