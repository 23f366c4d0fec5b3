"""The fit: rounds of searching for terms, sampling among them and linearizing again."""

from dataclasses import dataclass, replace

import numpy as np

from learners.sample import MOST_ROWS, Sample, draw_rows
from learners.sparse.basis import DEGREE, Basis, Term
from learners.sparse.posterior import Posterior, sample_posterior
from learners.sparse.prior import build_prior
from learners.sparse.profiles import Profiles
from learners.sparse.search import Leader, Search
from learners.sparse.shapes import Catalogue
from learners.sparse.surface import Draws, Surface
from learners.sparse.working import Working

_MOST_ROUNDS = 10
_DRAWS = 80


@dataclass(frozen=True)
class Setup:
    profiles: Profiles
    seed: int
    confounders: tuple[Term, ...] = ()  # terms that predict the arm, which the baseline must keep
    chains: int = 4


@dataclass(frozen=True)
class Regression:
    surface: Surface
    leaders: tuple[Term, ...]
    loss: float  # comparable between links, for amounts


@dataclass(frozen=True)
class _Round:
    terms: list[Term]
    basis: Basis
    scales: np.ndarray
    posterior: Posterior

    def leaders(self) -> list[Leader]:
        """The terms that the model leans on, those of the effects first."""
        inclusion = self.posterior.inclusion
        coefficients = self.posterior.coefficients
        leaders = []
        for in_effect, chance, most in (
            (True, inclusion[1:].sum(axis=0), 7),
            (False, inclusion[0], 8),
        ):
            own = (
                coefficients * (np.arange(coefficients.shape[1]) > 0)
                if in_effect
                else np.repeat(coefficients[:, :1], coefficients.shape[1], 1)
            )
            size = np.abs(own).max(axis=1) * (chance > 0.12)
            size[0] = 0
            for at in np.argsort(-size, kind="stable")[: min(most, np.count_nonzero(size))]:
                leaders.append(Leader(self.terms[at], own[at] / self.scales[at], in_effect))
        return leaders

    def usage(self, catalogue: Catalogue) -> np.ndarray:
        """How many terms use each feature: in the baseline, and in the effects."""
        term, factor = np.nonzero(self.basis.features >= 0)
        inclusion, count = self.posterior.inclusion, len(catalogue.probes)
        roles = (inclusion[0], inclusion[1:].sum(axis=0))
        return np.array(
            [np.bincount(self.basis.features[term, factor], role[term], count) for role in roles]
        )


def regress(sample: Sample, rows: np.ndarray, y: np.ndarray, link: str, setup: Setup) -> Regression:
    """Fit `y` on some rows of the sample. Its other values are never read."""
    random = np.random.default_rng(setup.seed)
    rows = rows[draw_rows(sample.arm[rows], MOST_ROWS, random)]
    catalogue, profiles = sample.catalogue, setup.profiles
    working = Working(sample.take(rows), y[rows].astype(float), link, profiles.vectors.shape[1])
    masses = catalogue.mass.copy()
    last: _Round | None = None
    moved = np.inf
    strength = np.zeros(len(catalogue.probes))
    for number in range(_MOST_ROUNDS):
        final = number == _MOST_ROUNDS - 1 or (number >= 2 and moved < 5)
        search = Search(catalogue, masses, working.residuals())
        start = profiles.vectors if last is None else last.posterior.profiles[-1]
        terms, strength = _dictionary(search, last, setup, number, strength)
        basis, scales = Basis.raw(terms, catalogue).standardized(working.typical)
        prognostic = (
            np.zeros(len(catalogue.probes)) if last is None else last.usage(catalogue)[0].clip(0, 1)
        )
        unit = 1.0 if link == "logit" else 0.6 * min(1, float(working.y.std())) + 1e-3
        evidence = working.evidence(basis)
        prior = build_prior(
            terms,
            catalogue,
            masses,
            profiles,
            len(evidence.gram),
            setup.confounders,
            prognostic,
            unit,
        )
        chains, sweeps = (setup.chains, 50) if final else (1, 24)
        posterior = sample_posterior(evidence, prior, len(terms), start, chains, sweeps, random)
        last = _Round(terms, basis, scales, posterior)
        size = float(posterior.inclusion.sum())
        moved = working.move(basis, posterior, not final)
        if final:
            break
    assert last is not None
    noise = working.noise
    loss = (
        noise.worth @ np.log(noise.variance) / 2
        + 3 * size
        + noise.worth.sum() * np.log(working.unit)
    )
    leaders = tuple(
        term
        for term, chance in zip(last.terms, last.posterior.inclusion[0], strict=True)
        if term and chance > 0.3
    )
    return Regression(_surface(last, working), leaders, float(loss))


def _dictionary(
    search: Search, last: _Round | None, setup: Setup, number: int, strength: np.ndarray
) -> tuple[list[Term], np.ndarray]:
    catalogue, profiles = search.catalogue, setup.profiles
    features = len(catalogue.probes)
    usage = np.zeros((2, features)) if last is None else last.usage(catalogue)
    leaders = [] if last is None else last.leaders()
    effects = [leader for leader in leaders if leader.in_effect]
    baselines = [leader for leader in leaders if not leader.in_effect]
    ranked = np.argsort(
        -(usage[0].clip(0, 1) + 2 * usage[1].clip(0, 1) + 0.01 * np.log1p(strength)), kind="stable"
    )
    ranked = ranked[catalogue.probes[ranked] > 0]
    parents = [leader.term for leader in effects[:5] + baselines[:5] if len(leader.term) < DEGREE]
    if number in (1, 3):
        parents += [(int(catalogue.starts[feature]),) for feature in ranked[:12]]
    vectors = profiles.vectors if last is None else last.posterior.profiles.mean(axis=0)
    rows = search.residuals
    weight = np.diff(np.r_[0, np.cumsum(rows.curvature, dtype=float)][rows.bounds])
    directions = np.vstack(
        [vectors[:1], vectors[1:] - (vectors[1:] @ weight / weight.sum())[:, None]]
    )
    shares = np.r_[1, profiles.shares[1:]]
    if vectors.shape[1] == 2:
        directions, shares = directions[:2], np.ones(2)
    favour = (
        np.log(shares)[:, None]
        + np.log(0.3 + usage.clip(0, 1))[np.minimum(np.arange(len(shares)), 1)]
    )
    found, strength = search.additions(
        list(dict.fromkeys(parents)), ranked[:24], directions, favour
    )
    if last is None:
        ranked = np.argsort(-strength, kind="stable")
        ranked = ranked[catalogue.probes[ranked] > 0]
    kept = []
    if last is not None:
        promise = last.posterior.promise + last.posterior.inclusion.sum(axis=0)
        kept = [
            last.terms[at] for at in np.argsort(-promise, kind="stable")[:120] if promise[at] > 0.06
        ]
    lines = [(int(catalogue.starts[feature]),) for feature in ranked[:32]]
    found += search.variants(leaders) + search.mergers(effects[:4]) + search.mergers(baselines[:3])
    return list(dict.fromkeys([(), *setup.confounders, *kept, *lines, *found])), strength


def _surface(last: _Round, working: Working) -> Surface:
    posterior, sample = last.posterior, working.sample
    terms, arms = posterior.coefficients.shape
    used = posterior.inclusion.any(axis=0)
    picked = np.unique(np.linspace(0, len(posterior.draws) - 1, _DRAWS).astype(int))
    candidates, drawn = posterior.candidates[picked], posterior.draws[picked]
    draw, slot = np.nonzero(candidates >= 0)
    order = np.lexsort([candidates[draw, slot], draw])
    draw, slot = draw[order], slot[order]
    profile, term = np.divmod(candidates[draw, slot], terms)
    firsts = np.flatnonzero(np.diff(profile, prepend=-1) | np.diff(draw, prepend=-1))
    draws = Draws(
        np.searchsorted(draw[firsts], np.arange(len(picked) + 1)),
        np.r_[firsts, len(draw)],
        posterior.profiles[picked[draw[firsts]], profile[firsts]].astype(np.float32),
        (np.cumsum(used) - 1)[term],
        drawn[draw, slot].astype(np.float32),
    )
    information = (
        np.bincount(sample.arm, working.precision * working.responded.by_effect**2, arms) + 0.25
    )
    floor = 0.5 * np.sqrt(1 / information[1:] + 1 / information[0])
    link = working.link
    surface = Surface(
        link,
        working.origin,
        working.unit,
        len(sample.columns),
        last.basis.take(np.flatnonzero(used)),
        posterior.coefficients[used].astype(np.float32),
        np.zeros(arms, np.float32),
        draws,
        floor.astype(np.float32),
        0.7 * float(posterior.blend_information + 5) ** -0.5,
    )
    if link.kind != "logit":
        # What the outliers were docked comes back, spread over everyone.
        seen, fitted = (
            np.average(part, weights=sample.weight) for part in (working.y, working.responded.level)
        )
        if link.kind == "log":
            surface = replace(surface, unit=surface.unit * float(seen / fitted))
        else:
            surface = replace(surface, origin=surface.origin + surface.unit * float(seen - fitted))
    if sample.observed < len(sample.columns) and link.kind != "identity":
        wanted = surface.levels(working.typical).mean(axis=1)
        for _ in range(4):
            got = surface.levels(working.typical[: sample.observed]).mean(axis=1)
            odds = (1 - got) / (1 - wanted) if link.kind == "logit" else 1
            surface = replace(
                surface, shift=(surface.shift + np.log(wanted / got * odds)).astype(np.float32)
            )
    return surface
