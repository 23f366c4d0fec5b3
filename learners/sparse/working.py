"""The rows of one regression and its current fit to them, linearized for the sampler."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from learners.sample import Sample
from learners.sparse.basis import Basis
from learners.sparse.chain import Evidence
from learners.sparse.links import Link, Responded
from learners.sparse.noise import Noise, capped
from learners.sparse.posterior import Posterior
from learners.sparse.search import Residuals
from learners.threads import in_order

_BLOCK = 2048
_STRETCH = 8 * _BLOCK  # one thread's job
_TYPICAL_ROWS = 3000


class Working:
    """Rows sorted by arm, each with its baseline and its own arm's effect."""

    def __init__(self, sample: Sample, y: np.ndarray, kind: str, arms: int) -> None:
        self.sample = sample
        self.origin, self.unit = _units(y, sample.weight, kind)
        self.mean = (float(np.average(y, weights=sample.weight)) - self.origin) / self.unit
        self.y = ((y if kind == "logit" else capped(y)) - self.origin) / self.unit
        self.bounds = np.searchsorted(sample.arm, np.arange(arms + 1))
        self.typical = sample.codes[:, :: max(len(y) // _TYPICAL_ROWS, 1)].copy()
        level = np.average(self.y, weights=sample.weight)
        if kind == "logit":
            level = (level * len(y) + 0.25) / (len(y) + 0.5)
        self.link = Link.at(kind, level, 0.55)
        self._blend_step, self._blend_change = 1.0, 0.0
        self.baseline, self.effect = np.zeros((2, len(y)))
        self._linearize(self.link.respond(self.baseline, self.effect), 0)

    @property
    def term_unit(self) -> float:
        """The size of a large coefficient."""
        return 1.0 if self.link.kind == "logit" else 0.6 * min(float(self.y.std()), 1) + 1e-3

    def residuals(self) -> Residuals:
        slope = (self.responded.by_baseline + self.responded.by_effect) / 2
        pull = slope * self.precision
        gradient, curvature = pull * self.noise.residual, pull * slope
        return Residuals(
            self.sample.codes,
            self.bounds,
            gradient.astype(np.float32),
            curvature.astype(np.float32),
        )

    def evidence(self, basis: Basis, of_residual: bool = False) -> Evidence:
        """Columns for the terms in the baseline, for the terms in an effect, and for the blend."""
        _, by_baseline, by_effect, by_blend = self.responded
        root = np.sqrt(self.precision)
        target = self.noise.residual
        if not of_residual:
            target = target + by_baseline * self.baseline + by_effect * self.effect
        last = np.array([root * by_blend, root * target], np.float32)
        # Without a link, or without offers, one set of columns serves both.
        shared = self.link.kind == "identity" or len(self.bounds) == 2
        factors = np.array([root * by_baseline, root * by_effect][: 1 if shared else 2], np.float32)
        size = len(factors) * len(basis.centres) + 2

        def products(arm: int, blocks: list[slice]) -> tuple[int, np.ndarray]:
            total = np.zeros((size, size))
            for rows in blocks:
                design = np.empty((size, rows.stop - rows.start), np.float32)
                scaled = design[:-2].reshape(len(factors), -1, design.shape[1])
                np.multiply(
                    basis.values(self.sample.codes, rows), factors[:, None, rows], out=scaled
                )
                design[-2:] = last[:, rows]
                total += design @ design.T
            return arm, total

        sums = np.zeros((len(self.bounds) - 1, size, size))
        for arm, total in self._map(products):
            sums[arm] += total
        return Evidence(np.moveaxis(sums[:, :-1, :-1], 0, 2).copy(), sums[:, -1, :-1].T.copy())

    def move(self, basis: Basis, posterior: Posterior, final: bool) -> float:
        """Step towards the posterior mean. Returns the gain in log-likelihood, as far as known."""
        used = np.flatnonzero(posterior.coefficients.any(axis=1))
        basis, coefficients = basis.take(used), posterior.coefficients[used].astype(np.float32)
        goal = np.zeros((2, len(self.y)))

        def fill(arm: int, blocks: list[slice]) -> None:
            own = coefficients[:, [0, arm] if arm else [0]].T
            for rows in blocks:
                goal[: len(own), rows] = own @ basis.values(self.sample.codes, rows)

        list(self._map(fill))

        def towards(step: float) -> tuple[np.ndarray, np.ndarray, float]:
            baseline = self.baseline + step * (goal[0] - self.baseline)
            effect = self.effect + step * (goal[1] - self.effect)
            return baseline, effect, self._loss(self.link.respond(baseline, effect))

        # A Newton step overshoots where rates are far from their mean, so it is cut back.
        step, best, before = 1.0, towards(1.0), self._loss(self.responded)
        while not final and step > 0.1 and (shorter := towards(step * 0.6))[2] < best[2] - 5:
            step, best = step * 0.6, shorter
        self.baseline, self.effect, after = best
        blend = self.link.blend
        if not final:
            change = (
                self.link.likeliest_blend(posterior.blend_slope, posterior.blend_information)
                - blend
            )
            # Terms that make up for one blend can argue for the other, so a reversal is damped.
            self._blend_step *= 0.5 if change * self._blend_change < -0.05 else 1
            self._blend_change = change
            self.link = replace(self.link, blend=blend + self._blend_step * change)
        self._linearize(self.link.respond(self.baseline, self.effect), posterior.inclusion.sum())
        turned = (self.link.blend - blend) ** 2 * posterior.blend_information
        return before - after + turned if step == 1 else np.inf

    def _loss(self, responded: Responded) -> float:
        change = self.responded.level - responded.level
        return self.precision @ (self.noise.residual + change) ** 2 / 2

    def _linearize(self, responded: Responded, size: float) -> None:
        sample, level = self.sample, responded.level
        if self.link.kind == "logit":
            self.noise = Noise.of_rates(sample, self.y, level)
        else:
            self.noise = Noise.of_amounts(sample, self.y, level, size, self.link.kind == "log")
        self.responded, self.precision = responded, self.noise.worth / self.noise.variance

    def _map[Result](self, work: Callable[[int, list[slice]], Result]) -> Iterator[Result]:
        """Run over stretches of one arm's rows, each given as its blocks."""
        jobs = [
            (
                arm,
                [
                    slice(at, min(at + _BLOCK, stop))
                    for at in range(start, min(start + _STRETCH, stop), _BLOCK)
                ],
            )
            for arm, stop in enumerate(self.bounds[1:])
            for start in range(self.bounds[arm], stop, _STRETCH)
        ]
        run = in_order if len(self.y) > _STRETCH else map
        return run(lambda job: work(*job), jobs)


def _units(y: np.ndarray, weight: np.ndarray, link: str) -> tuple[float, float]:
    if link == "logit":
        return 0.0, 1.0
    tamed = np.clip(y, *np.quantile(y, [0.005, 0.995]))
    if link == "log":
        return 0.0, float(np.average(np.abs(tamed), weights=weight))
    return float(np.average(tamed, weights=weight)), float(tamed.std() or y.std() or abs(y[0]) or 1)
