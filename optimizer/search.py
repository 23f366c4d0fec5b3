"""Whole customers from a nearly whole plan, by trying the cheapest changes in combination.

A move takes one customer from one option to another. At the optimal prices its regret is what it
loses against the bound, so a combination whose regrets exceed the plan's own gap cannot help. That
makes the search short and, where it runs to the end, a proof.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from optimizer.columns import Columns, runs
from optimizer.compiling import compiled

DEEPEST = 64


class Moves(NamedTuple):
    """Sorted by regret."""

    sources: np.ndarray
    targets: np.ndarray
    gains: np.ndarray
    regrets: np.ndarray
    relief: np.ndarray  # the most regret that this move and the later ones can take back


@dataclass
class Search:
    """A plan in whole customers, improved in place."""

    columns: Columns
    regrets: np.ndarray  # of each column against its kind's best
    prices: np.ndarray
    amounts: np.ndarray
    spare: np.ndarray  # in each row
    ceilings: np.ndarray  # tolerance included
    negligible: float  # a gain that is only rounding

    @classmethod
    def near(
        cls,
        columns: Columns,
        ceilings: np.ndarray,
        prices: np.ndarray,
        relaxed: np.ndarray,
        negligible: float,
    ) -> Self:
        """Start from a relaxed plan, rounded so that each kind keeps its number."""
        amounts = np.floor(relaxed)
        parts = np.flatnonzero(relaxed > amounts)
        for kind in set(columns.kinds[parts].tolist()):
            own = slice(columns.firsts[kind], columns.firsts[kind + 1])
            amounts[own] = np.diff(np.round(np.cumsum(relaxed[own])), prepend=0.0)
        scores = columns.gains - columns.charges(prices)
        tops = np.maximum.reduceat(scores, columns.firsts[:-1]) if len(scores) else scores
        # On a grid, so that rounding errors do not decide the order of the moves.
        regrets = np.floor((tops[columns.kinds] - scores) / (256 * negligible)) * 256 * negligible
        spare = ceilings - columns.usage(amounts, len(ceilings))
        return cls(columns, regrets, prices, amounts, spare, ceilings, negligible)

    @property
    def feasible(self) -> bool:
        return bool((self.spare >= 0).all())

    @property
    def value(self) -> float:
        return float(self.columns.gains @ self.amounts)

    @property
    def loss(self) -> float:
        """How far the plan is below the bound that the prices give. Infinite if it breaks a row."""
        return self._gap() if self.feasible else np.inf

    @property
    def bound(self) -> float:
        return self.value + self._gap()

    def _gap(self) -> float:
        return float(self.regrets @ self.amounts + self.prices @ self.spare)

    def adopt(self, amounts: np.ndarray) -> bool:
        """Take over another plan, if it meets the rows and is better."""
        spare = self.ceilings - self.columns.usage(amounts, len(self.spare))
        better = (
            not self.feasible or self.columns.gains @ (amounts - self.amounts) > self.negligible
        )
        if better and (spare >= 0).all():
            self.amounts, self.spare = amounts, spare
        return self.amounts is amounts

    def narrowed(self, most: int) -> tuple[Self, np.ndarray, float]:
        """A search on the columns in use and at most `most` others that could improve the plan.

        Also returns which columns those are, and the least regret of the others.
        """
        kept = self.amounts > 0
        others = np.flatnonzero(~kept & (self.regrets <= self.loss))
        if len(others) > most:
            others = others[_smallest(self.regrets[others], most)]
        kept[others] = True
        least_left_out = float(self.regrets[~kept].min(initial=np.inf))
        kept &= np.bincount(self.columns.kinds, kept)[self.columns.kinds] > 1
        columns, amounts = self.columns.only(np.flatnonzero(kept)), self.amounts[kept]
        ceilings = self.spare + columns.usage(amounts, len(self.spare))
        parts = (self.regrets[kept], self.prices, amounts, self.spare.copy(), ceilings)
        return type(self)(columns, *parts, self.negligible), kept, least_left_out

    def absorb(self, narrow: Self, kept: np.ndarray) -> None:
        self.amounts[kept], self.spare = narrow.amounts, narrow.spare

    def part(self, kinds: np.ndarray, rows: np.ndarray) -> tuple[Self, np.ndarray]:
        """A search on some kinds, under rows that no other kind uses, and its columns' places.

        The other rows are only paid for, so the losses of separate parts add up to a proof.
        """
        firsts = self.columns.firsts
        places = runs(firsts[kinds], firsts[kinds + 1] - firsts[kinds])
        columns = self.columns.only(places).under(rows, self.prices)
        plan = (self.regrets[places], self.prices[rows], self.amounts[places], self.spare[rows])
        return type(self)(columns, *plan, self.ceilings[rows], self.negligible), places

    def join(self, parts: list[tuple[Self, np.ndarray]], enough: float, effort: int) -> None:
        """Take over the parts' plans if, with the shared rows mended, they make a better one."""
        amounts = self.amounts.copy()
        for part, places in parts:
            amounts[places] = part.amounts
        spare = self.ceilings - self.columns.usage(amounts, len(self.spare))
        joined = replace(self, amounts=amounts, spare=spare)
        joined.improve(enough, effort)
        self.adopt(joined.amounts)

    def improve(self, enough: float, effort: int, deepest: int = DEEPEST) -> float:
        """Search until the loss is `enough`, or for about `effort` trials at each depth.

        Returns a loss that every plan on these columns is proved to have.
        """
        rows = len(self.spare)
        for depth, width in ((1, 10**9), (2, 200 + 40 * rows), (3, 60 + 10 * rows), (DEEPEST, 400)):
            left = effort
            while left > 0 and depth <= deepest:
                if self.loss <= enough:
                    return 0.0
                moves, least_left_out = self._moves(self.columns.gains, width)
                room = float(self.prices @ self.spare)
                trials, improved, ended = self._try(moves, room, depth, left)
                left -= trials + 2_000 + len(self.amounts)
                if not improved:
                    if ended and (least_left_out > self.loss or depth == DEEPEST):
                        return min(self.loss, least_left_out)
                    break
        return 0.0

    def economize(self) -> None:
        """Take back whatever costs money and gains nothing."""
        while self._try(self._moves(self.columns.nudged, 10**9)[0], np.inf, 1, 10**9)[1]:
            pass

    def _try(self, moves: Moves, room: float, depth: int, trials: int) -> tuple[int, bool, bool]:
        return _try(
            self.columns, moves, self.amounts, self.spare, room, self.negligible, depth, trials
        )

    def _moves(self, gains: np.ndarray, width: int) -> tuple[Moves, float]:
        """The moves of least regret, and the least regret of a column that they leave out."""
        columns, regrets = self.columns, self.regrets
        targets = np.flatnonzero(regrets <= self.loss)
        used = np.flatnonzero(self.amounts)
        firsts = np.searchsorted(used, columns.firsts)
        kinds = columns.kinds[targets]
        counts = firsts[kinds + 1] - firsts[kinds]
        sources, targets = used[runs(firsts[kinds], counts)], np.repeat(targets, counts)
        real = sources != targets
        sources, targets = sources[real], targets[real]
        changes = regrets[targets] - regrets[sources]
        order = _smallest(changes, width)
        least_left_out = float(np.delete(regrets[targets], order).min(initial=np.inf))
        sources, targets, changes = sources[order], targets[order], changes[order]
        relief = np.cumsum((np.minimum(changes, 0) * self.amounts[sources])[::-1])[::-1]
        moves = Moves(sources, targets, gains[targets] - gains[sources], changes, relief.copy())
        return moves, least_left_out


def _smallest(numbers: np.ndarray, count: int) -> np.ndarray:
    """The first `count` places of a stable sort, without sorting the rest."""
    if count >= len(numbers):
        return np.argsort(numbers, kind="stable")
    places = np.flatnonzero(numbers <= np.partition(numbers, count)[count])
    return places[np.argsort(numbers[places], kind="stable")[:count]]


@compiled
def _try(
    columns: Columns,
    moves: Moves,
    amounts: np.ndarray,
    spare: np.ndarray,
    room: float,
    negligible: float,
    deepest: int,
    trials: int,
) -> tuple[int, bool, bool]:
    """Try combinations depth first, and keep each that improves the plan.

    While rows are broken, breaking them by less is the improvement. Returns the trials made,
    whether any was kept, and whether every combination was tried.
    """
    path, marks = np.empty(deepest + 1, np.int64), np.empty(deepest + 1, np.int64)
    gains, regrets, excesses = np.empty(deepest + 1), np.empty(deepest + 1), np.empty(deepest + 1)
    # Rows are restored from a log, since adding and subtracting again would drift.
    logged_rows = np.empty(2 * len(spare) * deepest + 1, np.int64)
    logged = np.empty(2 * len(spare) * deepest + 1)
    broken, gains[0], regrets[0], excesses[0] = 0, 0.0, 0.0, 0.0
    for room_left in spare:
        broken += room_left < 0
        excesses[0] += max(-room_left, 0.0)
    repairing, improved, ended = broken > 0, False, True
    depth, move, mark, made = 0, 0, 0, 0

    while True:
        hopeless = move == len(moves.gains) or made > trials
        if not hopeless and not repairing:
            regret = moves.regrets[move]
            least = regret if regret > 0 else moves.relief[move]
            hopeless = regrets[depth] + least >= room - negligible
        if not hopeless and depth == deepest:
            hopeless, ended = True, False
        if hopeless:
            if depth == 0:
                return made, improved, ended and made <= trials
            depth -= 1
            move = path[depth]
            amounts[moves.sources[move]] += 1
            amounts[moves.targets[move]] -= 1
            while mark > marks[depth]:
                mark -= 1
                row = logged_rows[mark]
                broken += (logged[mark] < 0) - (spare[row] < 0)
                spare[row] = logged[mark]
            move += 1
            continue

        made += 1
        gain = gains[depth] + moves.gains[move]
        pointless = depth + 1 == deepest and gain <= negligible
        if amounts[moves.sources[move]] < 1 or (pointless and not repairing):
            ended = ended and not pointless
            move += 1
            continue
        path[depth], marks[depth], excess = move, mark, excesses[depth]
        for column, sign in ((moves.sources[move], 1.0), (moves.targets[move], -1.0)):
            amounts[column] -= sign
            for at in range(columns.starts[column], columns.starts[column + 1]):
                row = np.int64(columns.rows[at])
                before = spare[row]
                after = before + sign * columns.entries[at]
                logged_rows[mark], logged[mark], spare[row] = row, before, after
                mark += 1
                broken += (after < 0) - (before < 0)
                excess += max(-after, 0.0) - max(-before, 0.0)
        depth += 1
        gains[depth], excesses[depth] = gain, excess
        regrets[depth] = regrets[depth - 1] + moves.regrets[move]

        eased = repairing and excess < excesses[0] * (1 - 1e-6) - 1e-13
        if eased or (broken == 0 and (repairing or gain > negligible)):
            if repairing and broken == 0:
                return made, True, False
            room -= gain + regrets[depth]
            excesses[0], improved = excess, True
            depth, move, mark = 0, path[0], 0
