"""The fit: rounds of searching for terms, sampling among them and linearizing again."""

from dataclasses import dataclass

import numpy as np

from learners.sample import MOST_ROWS, Sample, draw_rows
from learners.sparse.basis import Basis, Term
from learners.sparse.dictionary import Round, next_terms
from learners.sparse.finish import finish
from learners.sparse.posterior import sample_posterior
from learners.sparse.prior import build_prior
from learners.sparse.profiles import Profiles
from learners.sparse.search import Search
from learners.sparse.surface import Surface
from learners.sparse.working import Working

_MOST_ROUNDS = 10
_TERM_COST = 3.0  # about what a term's prior takes off the log evidence


@dataclass(frozen=True)
class Setup:
    profiles: Profiles
    seed: int
    chains: int  # of the last round
    confounders: tuple[Term, ...] = ()  # terms that predict the arm, which the baseline must keep
    settled: float = 5.0  # a round that gains less log-likelihood is followed by the last


@dataclass(frozen=True)
class Regression:
    surface: Surface
    leaders: tuple[Term, ...]  # the terms that the baseline leans on
    loss: float  # comparable between the links of one amount


def regress(sample: Sample, rows: np.ndarray, y: np.ndarray, link: str, setup: Setup) -> Regression:
    """Fit `y` on some rows of the sample. Its other values are never read."""
    random = np.random.default_rng(setup.seed)
    rows = rows[draw_rows(sample.arm[rows], MOST_ROWS, random)]
    working = Working(
        sample.take(rows), y[rows].astype(float), link, setup.profiles.vectors.shape[1]
    )
    masses = sample.catalogue.mass.copy()
    last = Round.first(sample.catalogue, setup.profiles)
    gain = np.inf
    for number in range(_MOST_ROUNDS):
        final = gain < setup.settled or number == _MOST_ROUNDS - 1
        search = Search(sample.catalogue, masses, working.residuals())
        found, strength = next_terms(search, last, setup.profiles, every_pair=number in (1, 3))
        terms = list(dict.fromkeys([(), *setup.confounders, *found]))
        basis, scales = Basis.raw(terms, sample.catalogue).standardized(working.typical)
        evidence = working.evidence(basis)
        prior = build_prior(
            terms,
            search,
            setup.profiles,
            len(evidence.gram),
            setup.confounders,
            last.usage[0],
            working.term_unit,
        )
        chains, sweeps = (setup.chains, 50) if final else (1, 24)
        posterior = sample_posterior(evidence, prior, last.profiles, chains, sweeps, random)
        last = Round.of(terms, basis, scales, posterior, strength)
        gain = working.move(basis, posterior, final)
        if final:
            break
    leaders = tuple(terms[at] for at in np.flatnonzero(posterior.inclusion[0] > 0.3) if at)
    loss = working.noise.worth @ np.log(working.noise.variance * working.unit**2) / 2
    surface = finish(working, basis, posterior, last.usage)
    return Regression(surface, leaders, float(loss + _TERM_COST * posterior.inclusion.sum()))
