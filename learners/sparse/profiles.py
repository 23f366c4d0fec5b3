"""How a term's size varies across arms. Offers share strength through these profiles."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from learners.contract import Terms


@dataclass(frozen=True)
class Profiles:
    """The first is the baseline's, equal in all arms. The next few are learned, the rest fixed."""

    vectors: np.ndarray  # profiles × arms; for a learned one, its prior mean
    precisions: np.ndarray  # learned × offers × offers
    shares: np.ndarray  # an effect term's prior chance of each profile; 0 for the baseline's

    @classmethod
    def pooled(cls) -> Profiles:
        """For a regression with no arms."""
        return cls(np.ones((1, 1)), np.empty((0, 0, 0)), np.zeros(1))

    @classmethod
    def of(cls, arms: Sequence[str], terms: Mapping[str, Terms]) -> Profiles:
        """Profiles that end with one for each offer alone."""
        offers = [terms.get(label, Terms()) for label in arms[1:]]
        count = len(offers)
        dose, likeness = _doses(offers), _likeness(offers)
        laddered = np.ptp(dose) > 0
        learned = [(dose, 0.3 if laddered else 0.45, 0.5)]
        if count > 1:
            learned.append((np.ones(count) * 0.7, 0.7, 0.15))
        if count > 2:
            learned.append((np.zeros(count), 1.0, 0.07))
        groups = _groups(offers)
        alone = 0.08 if laddered else 0.4
        vectors = np.vstack([*(mean for mean, _, _ in learned), *groups, np.eye(count)])
        shares = np.r_[
            [share for _, _, share in learned],
            np.full(len(groups), 0.3 / max(len(groups), 1)),
            np.full(count, alone / count),
        ]
        precisions = np.array([np.linalg.inv(likeness) / spread**2 for _, spread, _ in learned])
        vectors = np.vstack([np.ones(count + 1), np.pad(vectors, ((0, 0), (1, 0)))])
        return cls(vectors, precisions, np.r_[0, shares / shares.sum()])


def _doses(offers: Sequence[Terms]) -> np.ndarray:
    """The effect expected of each offer, beside others of its kind: rising, ever more slowly."""
    dose = np.ones(len(offers))
    for kind in {offer.kind for offer in offers}:
        own = [at for at, offer in enumerate(offers) if offer.kind == kind and offer.amount]
        if own:
            size = np.abs([offers[at].amount or 0 for at in own]) ** 0.6
            dose[own] = size / np.sqrt(np.mean(size**2))
    return dose


def _likeness(offers: Sequence[Terms]) -> np.ndarray:
    """The correlation between offers: near amounts and shared traits make them alike."""
    kinds = np.array([offer.kind for offer in offers])
    sized = np.array([bool(offer.amount) for offer in offers])
    size = np.log([abs(offer.amount or 1) for offer in offers])
    comparable = (kinds[:, None] == kinds) & sized[:, None] & sized
    reach = max(0.5 * np.ptp(size[sized]), 0.3) if sized.any() else 1.0
    near = np.where(comparable, np.exp(-0.5 * ((size[:, None] - size) / reach) ** 2), 0)
    parts = [np.maximum(near, np.eye(len(offers)))] if sized.any() else []
    for trait in sorted({name for offer in offers for name in offer.traits}):
        values = np.array([offer.traits.get(trait, "") for offer in offers])
        parts.append((values[:, None] == values).astype(float))
    if not parts:
        return np.eye(len(offers))
    return 0.6 * np.mean(parts, axis=0) + 0.37 * np.prod(parts, axis=0) + 0.03 * np.eye(len(offers))


def _groups(offers: Sequence[Terms]) -> list[np.ndarray]:
    """One profile for each kind and each value of a trait that some offers, not all, share."""
    labels = [{("", offer.kind), *offer.traits.items()} for offer in offers]
    members = {tuple(label in own for own in labels) for label in set().union(*labels)}
    dose = _doses(offers)
    return [dose * member for member in sorted(members) if 1 < sum(member) < len(offers)]
