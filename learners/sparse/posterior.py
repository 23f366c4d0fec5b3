"""What some runs of the sampler found."""

from dataclasses import dataclass

import numpy as np

from learners.sparse.chain import Evidence, Prior, run_chain
from learners.threads import in_order


@dataclass(frozen=True)
class Posterior:
    coefficients: np.ndarray  # the mean, terms × arms: the baseline, then each offer's effect
    blend_slope: float  # of the log evidence
    blend_information: float
    inclusion: np.ndarray  # profiles × terms: the chance of being in the model
    promise: np.ndarray  # by term; unlike `inclusion`, it tells a near miss from a hopeless case
    candidates: np.ndarray  # draws × slots, padded with -1
    draws: np.ndarray  # draws × slots
    profiles: np.ndarray  # draws × profiles × arms

    @property
    def effects(self) -> np.ndarray:
        """The coefficients with 0 for the control."""
        return self.coefficients * (np.arange(self.coefficients.shape[1]) > 0)


def sample_posterior(
    evidence: Evidence,
    prior: Prior,
    start: np.ndarray,
    chains: int,
    sweeps: int,
    random: np.random.Generator,
) -> Posterior:
    """Several short chains, which between them find the rival explanations that one would miss."""
    terms = (len(prior.base) - 1) // len(start)
    burn = min(sweeps // 2, 12)
    traces = list(
        in_order(lambda own: run_chain(evidence, prior, start, sweeps, own), random.spawn(chains))
    )
    candidates, means, draws, profiles = (
        np.concatenate([trace[part][burn:sweeps] for trace in traces]) for part in range(4)
    )
    sweep, slot = np.nonzero(candidates >= 0)
    held = candidates[sweep, slot]
    parts = means[sweep, slot] * profiles[sweep, held // terms].T
    parts[1:, held < terms] = 0
    coefficients = np.column_stack([np.bincount(held % terms, part, terms) for part in parts])
    inclusion = np.bincount(held, minlength=len(prior.base) - 1).reshape(-1, terms)
    promise = np.sum([trace.promise[:-1] for trace in traces], axis=0).reshape(-1, terms)
    score, information = np.concatenate([trace.watched[burn:] for trace in traces]).T
    return Posterior(
        coefficients / len(draws),
        score.mean(),
        max(information.mean() - score.var(), 0.4 * information.mean(), 0),
        inclusion / len(draws),
        promise.sum(axis=0) / (chains * sweeps),
        candidates,
        draws,
        profiles,
    )
