"""The sampler against exact enumeration of a small posterior."""

from itertools import product

import numpy as np
import pytest
from scipy import stats

from learners.sparse import chain
from learners.sparse.links import Link


def test_inclusion_and_means_match_the_enumerated_posterior():
    random = np.random.default_rng(1)
    x = random.normal(size=(200, 3)) + random.normal(size=(200, 1))
    y = x @ [0.2, 0.1, 0] + random.normal(size=200)
    gram, score, odds, scale = x.T @ x, x.T @ y, np.array([0.3, 0.2, 0.5]), 0.3

    # Each subset's evidence, averaged over draws of the Student-t prior's precisions.
    half = chain.FREEDOM / 2
    precisions = stats.gamma(half, scale=1 / (half * scale**2)).rvs((4_000, 3), random)
    subsets, weights, means = np.array(list(product([False, True], repeat=3))), [], np.zeros((8, 3))
    for subset, mean in zip(subsets, means, strict=True):
        own = precisions[:, subset]
        posterior = gram[subset][:, subset] + own[:, None] * np.eye(subset.sum())
        fits = np.linalg.inv(posterior) @ score[subset]
        evidence = np.exp(fits @ score[subset] / 2) * np.sqrt(
            own.prod(1) / np.linalg.det(posterior)
        )
        weights.append(odds[subset].prod() * evidence.mean())
        mean[subset] = evidence @ fits / evidence.sum()
    weights = np.array(weights) / sum(weights)

    # A thousand idle candidates make the sampler thin its pool, which must not bias it.
    count = 1_003
    prior = chain.Prior(
        column=np.arange(count) % 3,
        profile=np.zeros(count, int),
        base=np.pad(odds, (0, count - 3)),
        forced=np.zeros(count, bool),
        tags=np.zeros((count, 1), np.int32),
        tag_counts=np.ones(1),
        tag_groups=np.zeros(1, int),
        tag_exposures=np.ones(1),
        slab=np.zeros(count, int),
        slab_scales=np.array([scale]),
        slab_counts=np.array([1e6]),
        profiles=np.ones((1, 1)),
        profile_precisions=np.empty((0, 0, 0)),
    )
    evidence = chain.Evidence(gram[..., None].copy(), score[:, None].copy())
    trace = chain.run_chain(evidence, prior, prior.profiles, 6_000, random)
    held = trace.candidates[..., None] == np.arange(3)
    assert held.sum(axis=1).mean(axis=0) == pytest.approx(weights @ subsets, abs=0.03)
    drawn = (held * trace.draws[..., None]).sum(axis=1).mean(axis=0)
    assert drawn == pytest.approx(weights @ means, abs=0.008)


@pytest.mark.parametrize("kind", ["log", "logit"])
def test_a_links_derivatives_match_finite_differences(kind):
    baseline, effect = np.random.default_rng(0).uniform(-1.2, 1.2, (2, 300))
    link, step = Link.at(kind, 0.2, 0.4), 1e-6
    at = link.respond(baseline, effect)
    moved = [
        link.respond(baseline + step, effect),
        link.respond(baseline, effect + step),
        Link.at(kind, 0.2, 0.4 + step).respond(baseline, effect),
    ]
    assert at.level.min() > 0
    for other, slope in zip(moved, at[1:], strict=True):
        assert (other.level - at.level) / step == pytest.approx(slope, abs=1e-4)
