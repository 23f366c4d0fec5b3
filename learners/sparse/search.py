"""Finding terms worth the sampler's time, among the millions that the catalogue can form."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np
from numba import njit

from learners.features import WIDTH
from learners.sparse.basis import DEGREE, Basis, Term
from learners.sparse.shapes import Catalogue, Family
from learners.threads import in_order

_MOST_MASS = 0.15
_PARALLEL_ROWS = 30_000


@dataclass(frozen=True)
class Residuals:
    """The rows, sorted by arm, with the log-likelihood's derivatives in their predictor."""

    codes: np.ndarray
    bounds: np.ndarray  # where each arm starts, and the last ends
    gradient: np.ndarray
    curvature: np.ndarray


@dataclass(frozen=True)
class Leader:
    """A term that the model uses."""

    term: Term
    coefficients: np.ndarray  # by arm, on the bare product of its shapes


@dataclass(frozen=True)
class Search:
    catalogue: Catalogue
    masses: np.ndarray  # each shape's prior, raised where it stands for neighbours left out
    residuals: Residuals

    def additions(
        self,
        parents: Sequence[Term],
        partners: np.ndarray,
        directions: np.ndarray,
        favour: np.ndarray,
    ) -> tuple[list[Term], np.ndarray]:
        """New terms, and each feature's strength alone.

        Every feature is tried alone, and each of `partners` as a factor of each parent, along
        each of `directions` over the arms. `favour` is the log prior, directions × features.
        """
        catalogue = self.catalogue
        parents = [(), *parents]
        alone = np.flatnonzero(catalogue.probes)
        cells = [(0, feature) for feature in alone]
        for at, parent in enumerate(parents[1:], 1):
            taken = {catalogue.feature[shape % catalogue.count] for shape in parent}
            cells += [(at, feature) for feature in partners if feature not in taken]
        if not cells:
            return [], np.zeros(len(catalogue.probes))
        parent_of, feature_of = np.array(cells).T.copy()
        sums = self._histograms(parents, parent_of, feature_of)
        merged = _along(directions[None], sums[:, None])
        rough = self._strengths(
            merged.reshape(-1, 2, WIDTH), np.repeat(feature_of, len(directions)), catalogue.probes
        )
        rough = rough.max(axis=1).reshape(len(cells), -1)
        strength = np.zeros(len(catalogue.probes))
        strength[alone] = rough[: len(alone)].max(axis=1)
        merit = rough / 2 + favour.T[feature_of]
        chosen = []
        mains, products = slice(len(alone)), slice(len(alone), None)
        for cell_range, direction_range, quota in (
            (mains, slice(1), 6),
            (mains, slice(1, None), 7),
            (products, slice(1), 3),
            (products, slice(1, None), 4),
        ):
            part = merit[cell_range, direction_range]
            if part.size:
                best = part.max(axis=1)
                # Whatever is plainly there gets in, up to a few times the quota.
                count = np.clip(np.count_nonzero(best > 8), quota, 3 * quota)
                for at in np.argsort(-best, kind="stable")[:count]:
                    chosen.append(
                        (
                            at + (cell_range.start or 0),
                            part[at].argmax() + (direction_range.start or 0),
                        )
                    )
        cell, direction = np.array(chosen).T
        fine = self._strengths(merged[cell, direction], feature_of[cell], np.diff(catalogue.starts))
        found: list[Term] = []
        for at, strengths in zip(cell, fine, strict=True):
            parent = parents[parent_of[at]]
            shapes = self._pick(
                feature_of[at], strengths * min(1, 25 / (strengths.max() + 1)), 1 if parent else 3
            )
            if parent:
                found += self._orientations((*parent, shapes[0]))
            else:
                found += [
                    (shape,) for shape in shapes + self._plain_groups(feature_of[at], strengths)
                ]
        return found, strength

    def variants(self, leaders: Sequence[Leader], each: int) -> list[Term]:
        """The leaders with one factor reshaped or dropped, such as a step moved."""
        catalogue = self.catalogue
        cells = [
            (leader, shape, tuple(other for other in leader.term if other != shape))
            for leader in leaders
            for shape in leader.term
        ]
        if not cells:
            return []
        features = catalogue.feature[[shape % catalogue.count for _, shape, _ in cells]]
        sums = self._histograms([rest for _, _, rest in cells], np.arange(len(cells)), features)
        merged = _along(np.array([leader.coefficients for leader, _, _ in cells]), sums)
        # Put the leader's own part back into the residual, so that its rivals compete for it.
        tables = Basis.raw([(shape,) for _, shape, _ in cells], catalogue).tables[:, 0]
        merged[:, 0] += merged[:, 1] * tables
        fine = self._strengths(merged, features, np.diff(catalogue.starts))
        found = []
        for (_, _, rest), feature, strengths, table, own in zip(
            cells, features, fine, tables, merged, strict=True
        ):
            count = each - 2 * bool(rest)
            for shape in self._pick(feature, 0.5 * strengths, count):
                weighted = own[1] * (table - own[1] @ table / (own[1].sum() + 1e-30))
                opposed = rest and weighted @ catalogue.tables[shape] < 0
                found.append(self._term((*rest, catalogue.mirror(shape) if opposed else shape)))
            found.append(self._term(rest))
        return found

    def mergers(self, leaders: Sequence[Leader]) -> list[Term]:
        """Products of two leaders. One box often shows first as a step in each of its features."""
        catalogue = self.catalogue
        found = []
        for first, second in combinations(leaders, 2):
            shapes = [catalogue.bounded(shape) for shape in first.term + second.term]
            features = {catalogue.feature[shape % catalogue.count] for shape in shapes}
            if len(features) < len(shapes) or len(shapes) > DEGREE:
                continue
            agree = first.coefficients @ second.coefficients > 0
            if len(shapes) == 2:
                other = shapes[1] if agree else catalogue.mirror(shapes[1])
                found.append(self._term((shapes[0], other)))
                found.append(self._term((catalogue.mirror(shapes[0]), catalogue.mirror(other))))
            else:
                single = 0 if len(first.term) == 1 else 2
                shapes[single] = shapes[single] if agree else catalogue.mirror(shapes[single])
                found.append(self._term(tuple(shapes)))
        return found

    def _term(self, shapes: Term) -> Term:
        return (shapes[0] % self.catalogue.count,) if len(shapes) == 1 else tuple(sorted(shapes))

    def _orientations(self, shapes: Term) -> list[Term]:
        mirror = self.catalogue.mirror
        choices = [
            (shape, mirror(shape)) if len(shapes) == 2 or shape == shapes[-1] else (shape,)
            for shape in shapes
        ]
        return [self._term(choice) for choice in product(*choices)]

    def _pick(self, feature: int, strengths: np.ndarray, count: int) -> list[int]:
        """Shapes spread over the posterior, each taking on the prior of those it stands for."""
        start, stop = self.catalogue.starts[feature : feature + 2]
        mass = self.catalogue.mass[start:stop]
        posterior = mass * np.exp((strengths[: stop - start] - strengths.max()) / 2)
        posterior /= posterior.sum()
        picks = np.searchsorted(np.cumsum(posterior), (np.arange(count) + 0.5) / count)
        if count == 1:
            picks[0] = posterior.argmax()
        standing = mass[picks] / np.minimum(count * posterior[picks], 1)
        self.masses[start + picks] = np.maximum(mass[picks], np.minimum(standing, _MOST_MASS))
        return (start + picks).tolist()

    def _plain_groups(self, feature: int, strengths: np.ndarray) -> list[int]:
        """Every category that stands out. Unlike a number's shapes, they are not rivals."""
        start, probes = self.catalogue.starts[feature], self.catalogue.probes[feature]
        if self.catalogue.family[start] != Family.GROUP:
            return []
        ranked = np.argsort(-strengths[:probes], kind="stable")[:24]
        return (start + ranked[strengths[ranked] > 4]).tolist()

    def _histograms(
        self, parents: Sequence[Term], parent_of: np.ndarray, feature_of: np.ndarray
    ) -> np.ndarray:
        """Cells × arms × bins × (gradient, curvature), for a parent times each bin of a feature."""
        rows = self.residuals
        basis = Basis.raw(parents, self.catalogue)
        sums = np.zeros((len(parent_of), len(rows.bounds) - 1, WIDTH, 2), np.float32)

        def fill(arm: int) -> None:
            for start in range(rows.bounds[arm], rows.bounds[arm + 1], 8192):
                values = basis.values(
                    rows.codes, slice(start, min(start + 8192, rows.bounds[arm + 1]))
                )
                _accumulate(
                    values,
                    parent_of,
                    feature_of,
                    rows.codes,
                    rows.gradient,
                    rows.curvature,
                    start,
                    arm,
                    sums,
                )

        run = in_order if rows.bounds[-1] > _PARALLEL_ROWS else map
        list(run(fill, range(len(rows.bounds) - 1)))
        return sums

    def _strengths(
        self, merged: np.ndarray, features: np.ndarray, counts: np.ndarray
    ) -> np.ndarray:
        """Cells × shapes: the squared z score of each of a feature's first `counts` shapes."""
        counts = counts[features]
        strengths = np.zeros((len(merged), counts.max()))
        _score(merged, self.catalogue.tables, self.catalogue.starts[features], counts, strengths)
        return strengths


def _along(directions: np.ndarray, sums: np.ndarray) -> np.ndarray:
    """Histograms by arm, merged along a direction over the arms: ... × 2 × bins."""
    directions = directions[..., None, :].astype(np.float32)
    gradient, curvature = (np.ascontiguousarray(sums[..., part]) for part in range(2))
    return np.concatenate([directions @ gradient, directions**2 @ curvature], axis=-2)


@njit(cache=True, nogil=True, fastmath=True)
def _accumulate(
    values: np.ndarray,
    parent_of: np.ndarray,
    feature_of: np.ndarray,
    codes: np.ndarray,
    gradient: np.ndarray,
    curvature: np.ndarray,
    start: int,
    arm: int,
    sums: np.ndarray,
) -> None:
    rows = values.shape[1]
    weighted = np.empty(rows, np.complex64)  # both sums move in one addition
    for cell in range(len(parent_of)):
        if cell == 0 or parent_of[cell] != parent_of[cell - 1]:
            for row in range(rows):
                value = values[parent_of[cell], row]
                weighted[row] = complex(
                    gradient[start + row] * value, curvature[start + row] * value * value
                )
        code, into = codes[feature_of[cell], start:], sums[cell, arm]
        for row in range(rows):
            into[code[row], 0] += weighted[row].real
            into[code[row], 1] += weighted[row].imag


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _score(
    merged: np.ndarray,
    tables: np.ndarray,
    starts: np.ndarray,
    counts: np.ndarray,
    strengths: np.ndarray,
) -> None:
    """A shape's score is the better of two: beyond a constant, and beyond the first shape too."""
    for cell in range(len(merged)):
        gradient, curvature, line = merged[cell, 0], merged[cell, 1], tables[starts[cell]]
        pull, weight = np.float32(0), np.float32(1e-12)
        for code in range(WIDTH):
            pull += gradient[code]
            weight += curvature[code]
        line_score = line_mean = line_square = 0.0
        for shape in range(counts[cell]):
            table = tables[starts[cell] + shape]
            first = total = second = cross = np.float32(0)
            for code in range(WIDTH):
                first += gradient[code] * table[code]
                total += curvature[code] * table[code]
                second += curvature[code] * table[code] * table[code]
                cross += curvature[code] * table[code] * line[code]
            mean = float(total / weight)
            score = float(first - pull * mean)
            square = max(float(second - total * mean), 0.0)
            square += float(1e-4 * second + 1e-3 * weight + 1e-9)
            strengths[cell, shape] = score**2 / square
            if shape == 0:
                line_score, line_mean, line_square = score, mean, square
                continue
            shared = (cross - total * line_mean) / line_square
            beyond = max(float(square - shared**2 * line_square), 0.03 * square)
            strengths[cell, shape] = max(
                score**2 / square, (score - shared * line_score) ** 2 / beyond
            )
