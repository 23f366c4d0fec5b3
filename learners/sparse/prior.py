"""What is believed before the data: few terms, simple ones first, and offers that are alike."""

from collections.abc import Collection, Sequence

import numpy as np

from learners.sparse.basis import DEGREE, Term, padded
from learners.sparse.chain import Prior
from learners.sparse.profiles import Profiles
from learners.sparse.search import Search
from learners.sparse.shapes import FAMILY_SHARES, Family

_BASELINE, _EFFECT, _AVERAGE, _OFFSET, _LEVEL = range(5)


def build_prior(
    terms: Sequence[Term],
    search: Search,
    profiles: Profiles,
    columns: int,
    confounders: Collection[Term],
    prognostic: np.ndarray,
    unit: float,
) -> Prior:
    """The prior of every profile × term, and then of the blend. The first term is the constant."""
    catalogue, masses = search.catalogue, search.masses
    # The expected number of terms, by degree, in the baseline and in the effects.
    rates = np.array([[6.0, 1.5, 0.3], [2.5, 1.2, 0.3]])
    rate_counts = np.array([[1.0, 0.7, 0.5], [1.5, 1.0, 0.7]])
    shapes = padded(terms)
    own, used = shapes % catalogue.count, shapes >= 0
    degree, features = used.sum(axis=1), len(catalogue.probes)
    family = catalogue.family[own]
    shaped = used & (family != Family.GROUP)
    halved = np.where(catalogue.flips[own] & (degree > 1)[:, None], 0.5, 1)
    mass = np.where(used, masses[own] * halved / np.r_[FAMILY_SHARES, 1][family], 1).prod(axis=1)
    mass *= np.array([1, 1, 1, 1])[degree]
    # Shapes that stand for their neighbours must not, together, outweigh their family.
    kinds = np.where(used, catalogue.feature[own] * len(Family) + family + 1, 0)
    kin = np.unique(np.sort(kinds) @ (kinds.max() + 1) ** np.arange(DEGREE), return_inverse=True)[1]
    mass /= np.maximum(np.bincount(kin, mass), 1)[kin]
    mass *= np.array([1, 1, 2, 6])[degree]  # the orders that its factors can come in
    feature_counts = (1 + 1.0 * prognostic) * (catalogue.probes > 0)
    groups = [
        np.ones(1),
        np.full(features, min(1.0, 20 / features)) * (catalogue.probes > 0) + 1e-3,
        feature_counts * 6.0 / max(feature_counts.sum(), 1) + 1e-3,
        FAMILY_SHARES * 12,
        FAMILY_SHARES * 12,
        profiles.shares * 3 + 1e-3,
    ]
    starts = np.cumsum([0, *map(len, groups)])
    _, feature_at, _, family_at, _, profile_at, rate_at = starts
    shape = (len(profiles.vectors), len(terms))
    tags = np.zeros((*shape, 2 * DEGREE + 2), np.int32)
    for role, part in enumerate((tags[:1], tags[1:])):
        part[..., :DEGREE] = used * (feature_at + role * features + catalogue.feature[own])
        part[..., DEGREE : 2 * DEGREE] = shaped * (family_at + role * len(FAMILY_SHARES) + family)
        part[..., -2] = (degree > 0) * (rate_at + role * DEGREE + degree - 1)
    tags[1:, 1:, -1] = profile_at + np.arange(1, shape[0])[:, None]

    base = np.tile(mass, (shape[0], 1))
    base[1:, 0] = 10 * profiles.shares[1:]
    slab = np.full(shape, _EFFECT)
    slab[0], slab[1:, 0], slab[0, 0] = _BASELINE, _AVERAGE, _LEVEL
    forced = np.zeros(shape, bool)
    forced[0] = [not term or term in confounders for term in terms]
    if offers := profiles.vectors.shape[1] - 1:
        # Each offer keeps a level of its own, so that no interval forgets the arm's own noise.
        forced[-offers:, 0], slab[-offers:, 0] = True, _OFFSET
        forced[1, 0] = True
    profile, column = np.indices(shape)
    column[1:] += columns - 1 - len(terms)
    return Prior(
        column=np.append(column, columns - 1),
        profile=np.append(profile, 0),
        base=np.append(base, 0),
        forced=np.append(forced, False),
        tags=np.pad(tags.reshape(base.size, -1), ((0, 1), (0, 0))),
        tag_counts=np.concatenate([*groups, rate_counts.ravel()]),
        tag_groups=np.r_[
            np.repeat(np.arange(len(groups)), np.diff(starts)), np.full(rates.size, -1)
        ],
        tag_exposures=np.r_[np.ones(rate_at), 1 + (rate_counts / rates).ravel()],
        slab=np.append(slab, _LEVEL),
        slab_scales=np.array([0.3 * unit, 0.22 * unit, 0.5 * unit, 0.025 * unit, 10.0]),
        slab_counts=np.array([0.7, 1.5, 3.0, 3.0, 50.0]),
        profiles=profiles.vectors,
        profile_precisions=profiles.precisions,
    )
