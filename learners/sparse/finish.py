"""From the last round's posterior to a surface that can be stored and scored."""

from dataclasses import replace

import numpy as np

from learners.sparse.basis import Basis
from learners.sparse.posterior import Posterior
from learners.sparse.ripples import fit_ripples
from learners.sparse.spread import Draws, Spread
from learners.sparse.surface import Surface
from learners.sparse.working import Working

_DRAWS = 80
# Terms picked for their fit leave a residual that is too clean, so the ripples read low.
# This and the other allowances for error were set by interval score on simulated campaigns.
_RIPPLE_ALLOWANCE = 3.5
_THIN_INFORMATION = 5.0  # an arm with less keeps most of its own noise, whatever it could borrow


def finish(working: Working, basis: Basis, posterior: Posterior, usage: np.ndarray) -> Surface:
    sample, arms = working.sample, posterior.coefficients.shape[1]
    used = np.flatnonzero(posterior.inclusion.any(axis=0))
    ripples = fit_ripples(working, basis, posterior, 0.03 + [0.4, 0.6] @ usage)
    by_row = working.precision * working.responded.by_effect**2
    information = np.bincount(sample.arm, by_row, arms) + 0.25
    noise = (0.1 + _THIN_INFORMATION / (_THIN_INFORMATION + information)) / information
    # An arm with no events at all still has a rate of up to about 3 in its number of rows.
    rows = np.bincount(sample.arm, working.noise.worth, arms)
    unseen = (working.link.kind == "logit") * (1.2 / (rows + 2)) ** 2
    surface = Surface(
        link=working.link,
        origin=working.origin,
        unit=working.unit,
        columns=len(sample.columns),
        basis=basis.take(used).joined(ripples.basis),
        coefficients=np.vstack(
            [posterior.coefficients[used], ripples.coefficients], dtype=np.float32
        ),
        shift=np.zeros(arms, np.float32),
        spread=Spread(
            drawn=len(used),
            draws=_draws(posterior, used),
            floor=(noise[1:] + noise[0] + _RIPPLE_ALLOWANCE * ripples.variance).astype(np.float32),
            least=(unseen[1:] + unseen[0]).astype(np.float32),
            blend=0.64 / float(posterior.blend_information + 5),
            usual=np.zeros(arms - 1, np.float32),
        ),
    )
    levels = surface.levels(working.typical).mean(axis=1)
    usual = ((levels[1:] - levels[0]) / working.unit).astype(np.float32)
    surface = replace(surface, spread=replace(surface.spread, usual=usual))
    if sample.observed < len(sample.columns) and working.link.kind != "identity":
        surface = _shifted(surface, working.typical[: sample.observed], levels)
    return surface if working.link.kind == "logit" else _with_outliers(surface, working)


def _draws(posterior: Posterior, used: np.ndarray) -> Draws:
    picked = np.unique(np.linspace(0, len(posterior.draws) - 1, _DRAWS).astype(int))
    order = np.argsort(posterior.candidates[picked], axis=1)
    candidates = np.take_along_axis(posterior.candidates[picked], order, axis=1)
    values = np.take_along_axis(posterior.draws[picked], order, axis=1)
    draw, slot = np.nonzero(candidates >= 0)
    profile, term = np.divmod(candidates[draw, slot], len(posterior.coefficients))
    firsts = np.flatnonzero(np.diff(profile, prepend=-1) | np.diff(draw, prepend=-1))
    return Draws(
        groups=np.searchsorted(draw[firsts], np.arange(len(picked) + 1)),
        entries=np.r_[firsts, len(draw)],
        profiles=posterior.profiles[picked[draw[firsts]], profile[firsts]].astype(np.float32),
        terms=np.searchsorted(used, term),
        values=values[draw, slot].astype(np.float32),
    )


def _shifted(surface: Surface, codes: np.ndarray, wanted: np.ndarray) -> Surface:
    """Keep each arm's mean level where the columns that only the history has are unknown."""
    for _ in range(5):
        got = surface.levels(codes).mean(axis=1)
        ratio = wanted / got * ((1 - got) / (1 - wanted) if surface.link.kind == "logit" else 1)
        surface = replace(surface, shift=(surface.shift + np.log(ratio)).astype(np.float32))
    return surface


def _with_outliers(surface: Surface, working: Working) -> Surface:
    """What the outliers were docked comes back, spread over everyone, so that totals hold."""
    fitted = float(np.average(working.responded.level, weights=working.sample.weight))
    if surface.link.kind == "log":
        return replace(surface, unit=surface.unit * working.mean / fitted)
    return replace(surface, origin=surface.origin + surface.unit * (working.mean - fitted))
