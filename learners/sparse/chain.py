"""A Gibbs sampler over which terms are in the model. Its cost does not grow with the rows."""

from typing import NamedTuple

import numpy as np
from numba import njit

from learners.sparse.active import Active, Pool, add, cholesky, remove, weigh

FREEDOM = 4.0  # of the coefficients' Student-t prior
_FULL_SWEEPS = 2
_EXPLORED = 120.0  # unpromising candidates that each later sweep looks at


class Evidence(NamedTuple):
    """All that the data says, arm by arm, under a Gaussian approximation."""

    gram: np.ndarray  # columns × columns × arms
    scores: np.ndarray  # columns × arms


class Prior(NamedTuple):
    """A candidate has odds `base` times the weights of its tags.

    A tag is a property that terms share, such as a feature. Its weight is learned from how often
    the model uses it, so that what has proved useful becomes cheaper to use again.
    """

    column: np.ndarray  # by candidate: of the Gram matrix
    profile: np.ndarray  # by candidate
    base: np.ndarray  # by candidate
    forced: np.ndarray  # by candidate: always in the model
    tags: np.ndarray  # candidates × any; tag 0 is padding, of weight 1
    tag_counts: np.ndarray  # the prior's worth, in uses
    tag_groups: np.ndarray  # weights add up to 1 within a group; -1 for a free rate
    tag_exposures: np.ndarray  # of a free rate: 1 + its gamma prior's rate
    slab: np.ndarray  # by candidate: which of the scales its coefficient has
    slab_scales: np.ndarray  # their prior values
    slab_counts: np.ndarray  # and those priors' worth
    profiles: np.ndarray  # profiles × arms: prior means
    profile_precisions: np.ndarray  # of profiles 1, 2, ...; the others are fixed


class Trace(NamedTuple):
    """What each sweep held, sweeps × slots, padded with candidate -1."""

    candidates: np.ndarray
    means: np.ndarray
    draws: np.ndarray
    profiles: np.ndarray  # sweeps × profiles × arms; the first holds the start on entry
    promise: np.ndarray  # by candidate: its chances of being picked, added over the sweeps
    watched: np.ndarray  # sweeps × 2: the last candidate's score and information


def run_chain(
    evidence: Evidence, prior: Prior, start: np.ndarray, sweeps: int, random: np.random.Generator
) -> Trace:
    """Run from the empty model, with `start` as the profiles."""
    candidates, slots = len(prior.base), int(prior.forced.sum()) + 120
    trace = Trace(
        np.full((sweeps, slots), -1),
        np.zeros((sweeps, slots)),
        np.zeros((sweeps, slots)),
        np.repeat(start[None], sweeps + 1, axis=0),
        np.zeros(candidates),
        np.zeros((sweeps, 2)),
    )
    pool = Pool(*np.zeros((2, candidates), np.intp), *np.zeros((4, candidates)))
    active = Active(
        np.zeros(slots, np.intp),
        np.zeros(slots),
        np.zeros((slots, slots)),
        np.zeros((slots, candidates)),
    )
    _run(evidence, prior, trace, pool, active, random)
    return trace


@njit(cache=True, nogil=True, error_model="numpy")
def _run(
    evidence: Evidence,
    prior: Prior,
    trace: Trace,
    pool: Pool,
    active: Active,
    random: np.random.Generator,
) -> None:
    gram, scores = evidence
    candidates = len(prior.base)
    inside = prior.forced.copy()
    precision = np.empty(candidates)
    for candidate in range(candidates):
        precision[candidate] = prior.slab_scales[prior.slab[candidate]] ** -2.0
    variances, tag_weights = np.empty(len(prior.slab_scales)), np.empty(len(prior.tag_counts))
    pooled, odds = np.empty(candidates, np.intp), np.empty(candidates)
    weights = np.empty((2, candidates))
    for sweep in range(len(trace.candidates)):
        profiles = trace.profiles[sweep]
        _draw_hyperparameters(prior, inside, precision, sweep, variances, tag_weights, random)
        # Most candidates are hopeless, so a sweep sees each with some chance, and divides its
        # odds by that chance. This leaves the posterior as it is.
        size = count = 0
        for candidate in range(candidates):
            chance = 1.0
            if sweep >= _FULL_SWEEPS and candidate < candidates - 1:
                chance = min(1.0, _EXPLORED / candidates + 20 * trace.promise[candidate] / sweep)
            if not inside[candidate]:
                if random.random() >= chance:
                    continue
                scale = FREEDOM * variances[prior.slab[candidate]] / 2
                precision[candidate] = random.standard_gamma(FREEDOM / 2) / scale
            profile, column = prior.profile[candidate], prior.column[candidate]
            information = score = 0.0
            for arm in range(scores.shape[1]):
                information += profiles[profile, arm] ** 2 * gram[column, column, arm]
                score += profiles[profile, arm] * scores[column, arm]
            odds[size] = prior.base[candidate] / chance
            for tag in prior.tags[candidate]:
                odds[size] *= tag_weights[tag]
            pooled[size], pool.column[size], pool.profile[size] = candidate, column, profile
            pool.information[size], pool.score[size] = information, score
            # The Gram matrix was summed in single precision: never trust it past that.
            pool.precision[size] = precision[candidate] + 1e-6 * information
            pool.odds[size] = 0.0 if inside[candidate] else odds[size]
            size += 1
        for place in range(size):
            if inside[pooled[place]]:
                add(gram, profiles, pool, size, active, count, place)
                inside[pooled[place]] = False
                count += 1

        # Visit every slot once, in random order, and draw its term afresh: possibly none.
        slots = len(active.member)
        visits = active.member.copy()
        for slot in range(count, slots):
            visits[slot] = -1
        total, unit, stale = 0.0, 1.0, True
        for turn in range(slots):
            pick = turn + int(random.random() * (slots - turn))
            held, visits[pick] = visits[pick], visits[turn]
            slot = -1
            if held >= 0:
                if prior.forced[pooled[held]]:
                    continue
                slot = 0
                while active.member[slot] != held:
                    slot += 1
                pool.odds[held] = odds[held]
            fresh = stale or held >= 0
            if fresh:
                total, unit = weigh(pool, size, active, slot, weights)
            empty = unit * (slots - count + (held >= 0))
            if fresh and (held >= 0 or turn % 4 == 0 or total > empty):
                share = 1 / (total + (empty if held >= 0 else max(empty / 20, unit)))
                for place in range(size):
                    trace.promise[pooled[place]] += weights[0, place] * share
            left, chosen = random.random() * (total + empty), -1
            if left < total:
                for place in range(size):
                    left -= weights[0, place]
                    if left < 0:
                        chosen = place
                        break
            stale = held >= 0 or chosen >= 0
            if chosen >= 0:
                pool.odds[chosen] = 0.0
            if chosen != held and held >= 0:
                remove(pool, size, active, count, slot)
                count -= 1
            if chosen != held and chosen >= 0:
                add(gram, profiles, pool, size, active, count, chosen)
                count += 1

        trace.watched[sweep, 0] = pool.score[size - 1]
        trace.watched[sweep, 1] = pool.information[size - 1]
        cholesky(active.covariance, count)
        draws = trace.draws[sweep]
        for slot in range(count):
            noise = random.standard_normal()
            draws[slot] += active.mean[slot]
            for later in range(slot, count):
                draws[later] += active.covariance[later, slot] * noise
            candidate = pooled[active.member[slot]]
            trace.candidates[sweep, slot], trace.means[sweep, slot] = candidate, active.mean[slot]
            inside[candidate] = True
            rate = (FREEDOM * variances[prior.slab[candidate]] + draws[slot] ** 2) / 2
            precision[candidate] = random.standard_gamma((FREEDOM + 1) / 2) / rate
        _draw_profiles(evidence, prior, trace, sweep, count, random)


@njit(cache=True, nogil=True, error_model="numpy")
def _draw_hyperparameters(
    prior: Prior,
    inside: np.ndarray,
    precision: np.ndarray,
    sweep: int,
    variances: np.ndarray,
    tag_weights: np.ndarray,
    random: np.random.Generator,
) -> None:
    """Draw the coefficients' scales and the tags' weights, given the terms in the model."""
    uses, shapes = prior.tag_counts.copy(), prior.slab_counts.copy()
    for slab in range(len(variances)):
        variances[slab] = shapes[slab] / prior.slab_scales[slab] ** 2
    for candidate in range(len(inside)):
        if inside[candidate]:
            shapes[prior.slab[candidate]] += FREEDOM / 2
            variances[prior.slab[candidate]] += FREEDOM / 2 * precision[candidate]
            for tag in prior.tags[candidate]:
                uses[tag] += 1
    for slab in range(len(variances)):
        variances[slab] = random.standard_gamma(shapes[slab]) / variances[slab]
    totals = np.zeros(len(uses))
    for tag in range(len(uses)):
        # The first sweep starts from the prior's mean, so that no tag is ruled out by chance.
        tag_weights[tag] = random.standard_gamma(uses[tag]) + 1e-9 if sweep else uses[tag]
        totals[prior.tag_groups[tag]] += tag_weights[tag]
    for tag in range(len(uses)):
        group = prior.tag_groups[tag]
        tag_weights[tag] /= prior.tag_exposures[tag] if group < 0 else totals[group]
    tag_weights[0] = 1


@njit(cache=True, nogil=True, error_model="numpy")
def _draw_profiles(
    evidence: Evidence,
    prior: Prior,
    trace: Trace,
    sweep: int,
    count: int,
    random: np.random.Generator,
) -> None:
    """Draw the next sweep's learned profiles. Given the coefficients, each is a linear model."""
    gram, scores = evidence
    offers = scores.shape[1] - 1
    held, draws, profiles = trace.candidates[sweep], trace.draws[sweep], trace.profiles[sweep + 1]
    for learned in range(1, len(prior.profile_precisions) + 1):
        for offer in range(offers):
            profiles[learned, offer + 1] = trace.profiles[sweep, learned, offer + 1]
    for learned in range(1, len(prior.profile_precisions) + 1):
        precision, target = prior.profile_precisions[learned - 1].copy(), np.zeros(offers)
        for offer in range(offers):
            for other in range(offers):
                target[offer] += precision[offer, other] * prior.profiles[learned, other + 1]
        for slot in range(count):
            if prior.profile[held[slot]] != learned:
                continue
            column = prior.column[held[slot]]
            for offer in range(offers):
                target[offer] += draws[slot] * scores[column, offer + 1]
            for second in range(count):
                profile = prior.profile[held[second]]
                products = gram[column, prior.column[held[second]]]
                for offer in range(offers):
                    product = draws[slot] * draws[second] * products[offer + 1]
                    if profile == learned:
                        precision[offer, offer] += product
                    else:
                        target[offer] -= product * profiles[profile, offer + 1]
        cholesky(precision, offers)
        for offer in range(offers):
            for other in range(offer):
                target[offer] -= precision[offer, other] * target[other]
            target[offer] /= precision[offer, offer]
        for offer in range(offers - 1, -1, -1):
            total = target[offer] + random.standard_normal()
            for other in range(offer + 1, offers):
                total -= precision[other, offer] * profiles[learned, other + 1]
            profiles[learned, offer + 1] = total / precision[offer, offer]
