"""Arrays and DataFrames, as users hold them, turned into the allocator's blocks and limits."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from typing import Any, TypedDict

import numpy as np

from liftplan.cluster import connect
from optimizer.blocks import FREE, NO_OFFER, Block, Threads
from optimizer.errors import ProblemError
from optimizer.ledger import AMOUNTS
from optimizer.limits import Limits, SegmentLimit
from optimizer.problem import Problem

BLOCK_CELLS = 640_000


class Details(TypedDict, total=False):
    """What is known about the customers besides value and cost."""

    profit: Any
    conversions: Any
    face_value: Any
    eligible: Any
    pinned: Any
    segments: Any


class Options(Details, total=False):
    budget: float | None
    min_roi: float | None
    stock: Any
    max_contacts: float | None
    max_face_value: float | None
    max_cost_per_conversion: float | None
    segment_limits: Sequence[SegmentLimit] | None
    target: float | None
    seed: int
    threads: int | None
    cluster: Any


@dataclass(frozen=True)
class Grid:
    """Customers × offers, as `value` lays them out. Other inputs follow it by label if they can."""

    rows: int
    offers: tuple[Hashable, ...]
    index: Any  # of a DataFrame or Series, else None
    named: bool  # whether the offers have labels of their own

    @property
    def names(self) -> list[str]:
        return [str(offer) if self.named else f"offer {offer}" for offer in self.offers]

    def matrix(self, name: str, given: Any) -> np.ndarray:
        """From a table, one number for each offer, or one number."""
        if isinstance(given, Mapping) or (
            self.named and _is_series(given) and len(self.offers) > 1
        ):
            given = self._by_offer(name, dict(given))
        elif hasattr(given, "columns") and self.named and len(self.offers) > 1:
            if set(given.columns) != set(self.offers) or len(given.columns) != len(self.offers):
                raise ProblemError(
                    f"{name} has the columns {list(given.columns)}, and value has "
                    f"{list(self.offers)}. Name them alike, or pass {name}.to_numpy()"
                )
            given = self._aligned(name, given[list(self.offers)])
        elif np.shape(given)[:1] == (self.rows,):
            given = self._aligned(name, given)
        numbers = _numbers(name, given)
        shape = (self.rows, len(self.offers))
        if numbers.shape == shape[:1] and shape[1] == 1:
            numbers = numbers[:, None]
        if numbers.shape not in (shape, (), shape[1:], (1, shape[1]), (self.rows, 1)):
            raise ProblemError(
                f"{name} has shape {numbers.shape}, and value has {shape}. Give that shape, one "
                "number per offer, a column of one per customer, or a single number"
            )
        return np.broadcast_to(numbers, shape)

    def column(self, name: str, given: Any) -> Any:
        if np.shape(given) != (self.rows,):
            raise ProblemError(f"{name} needs one entry for each of the {self.rows:,} customers")
        return self._aligned(name, given)

    def position(self, name: str, offer: Any) -> int:
        """An offer's column, from its label or else its number."""
        if offer in self.offers:
            return self.offers.index(offer)
        if offer == NO_OFFER or (
            isinstance(offer, int | np.integer) and 0 <= offer < len(self.offers)
        ):
            return int(offer)
        raise ProblemError(f"{name} names the offer {offer!r}. The offers are {list(self.offers)}")

    def _by_offer(self, name: str, given: dict[Any, Any]) -> list[Any]:
        numbers = {self.position(name, offer): number for offer, number in given.items()}
        if sorted(numbers) != list(range(len(self.offers))):
            raise ProblemError(f"{name} needs a number for each of the offers {list(self.offers)}")
        return [numbers[position] for position in range(len(self.offers))]

    def _aligned(self, name: str, given: Any) -> Any:
        if self.index is None or not hasattr(given, "iloc") or given.index.equals(self.index):
            return given
        if len(given) == self.rows and given.index.is_unique:
            positions = given.index.get_indexer(self.index)
            if (positions >= 0).all():
                return given.iloc[positions]
        raise ProblemError(
            f"{name} and value have different indexes. Align them, or pass {name}.to_numpy()"
        )


def read_customers(
    value: Any, cost: Any, details: Mapping[str, Any], known: Mapping[str, Sequence[str]] | None
) -> tuple[Grid, Block, dict[str, Sequence[str]]]:
    """All customers as one block, and the labels of its segment codes: `known`, if given."""
    numbers = _numbers("value", value)
    if numbers.ndim not in (1, 2):
        raise ProblemError(f"value must be customers × offers, and has shape {numbers.shape}")
    numbers = numbers[:, None] if numbers.ndim == 1 else numbers
    named = hasattr(value, "columns")
    offers = tuple(value.columns) if named else tuple(range(numbers.shape[1]))
    if len(set(offers)) < len(offers):
        raise ProblemError(f"value has a column twice: {list(offers)}")
    grid = Grid(len(numbers), offers, value.index if hasattr(value, "iloc") else None, named)

    given = {name: details[name] for name in AMOUNTS[2:] if details.get(name) is not None}
    arrays = {name: grid.matrix(name, table) for name, table in {"cost": cost, **given}.items()}
    if details.get("eligible") is not None:
        eligible = arrays["eligible"] = grid.matrix("eligible", details["eligible"])
        if eligible.dtype != bool and not np.isin(eligible, (0, 1)).all():
            raise ProblemError("eligible must be true or false everywhere")
    if details.get("pinned") is not None:
        arrays["pinned"] = _pinned(grid, details["pinned"])
    codes, labels = {}, {}
    columns = {} if details.get("segments") is None else details["segments"]
    if not hasattr(columns, "keys") or _is_series(columns):
        raise ProblemError("segments must be a DataFrame, or a dict from a name to a column")
    for name in columns:
        wanted = None if known is None else known.get(str(name), ())
        codes[str(name)], labels[str(name)] = _coded(grid.column(str(name), columns[name]), wanted)
    return grid, Block(numbers, **arrays, segments=codes, tie=_ties(grid.index)), labels


@contextmanager
def read_problem(value: Any, cost: Any, options: Options) -> Iterator[tuple[Grid, Problem, Limits]]:
    """The problem lasts as long as its workers do."""
    refuse_unknown(options, Options)
    grid, block, labels = read_customers(value, cost, options, None)
    step = max(BLOCK_CELLS // max(len(grid.offers), 1), 1)
    blocks = [_sliced(block, slice(at, at + step)) for at in range(0, max(grid.rows, 1), step)]
    limits = _limits(grid, options)
    cluster = options.get("cluster")
    with (
        Threads(options.get("threads")).pooled() if cluster is None else connect(cluster) as workers
    ):
        blocks = workers.keep(_itself, blocks)
        yield grid, Problem(blocks, grid.names, labels, workers, options.get("seed", 0)), limits


def _itself(block: Block) -> Block:
    return block


def refuse_unknown(given: Mapping[str, Any], allowed: Any) -> None:
    if unknown := [name for name in given if name not in allowed.__optional_keys__]:
        names = ", ".join(sorted(allowed.__optional_keys__))
        raise TypeError(f"unexpected keyword argument {unknown[0]!r}. Choose from: {names}")


def _limits(grid: Grid, options: Mapping[str, Any]) -> Limits:
    stock: Any = {} if options.get("stock") is None else options["stock"]
    if not hasattr(stock, "items"):
        stock = np.ravel(stock)
        if len(stock) != len(grid.offers):
            raise ProblemError(
                f"stock needs an entry for each of the {len(grid.offers)} offers, None for no limit"
            )
        stock = dict(zip(grid.offers, stock, strict=True))
    segments = tuple(
        replace(
            limit,
            value=None if limit.value is None else str(limit.value),
            offer=None if limit.offer is None else grid.position("segment_limits", limit.offer),
        )
        for limit in options.get("segment_limits") or ()
    )
    counts = {
        grid.position("stock", key): count for key, count in stock.items() if count is not None
    }
    given: dict[str, Any] = {field.name: options.get(field.name) for field in fields(Limits)}
    return replace(Limits(**given), stock=counts, segments=segments)


def _numbers(name: str, given: Any) -> np.ndarray:
    try:
        if np.ma.isMaskedArray(given):
            given = np.ma.filled(given.astype(np.float64), np.nan)
        numbers = np.asarray(given)
        if numbers.dtype.kind in "biuf":
            return numbers
        if numbers.dtype.kind == "O":
            return numbers.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise ProblemError(f"{name} must hold only numbers, with none missing: {error}") from None
    raise ProblemError(f"{name} must hold numbers, not {numbers.dtype}")


def _is_series(given: Any) -> bool:
    return hasattr(given, "iloc") and given.ndim == 1


def _factorize(column: Any) -> tuple[np.ndarray, list[Any]]:
    import pandas as pd

    codes, values = pd.factorize(column if hasattr(column, "dtype") else pd.Series(column))
    return codes, values.tolist()


def _pinned(grid: Grid, given: Any) -> np.ndarray:
    codes, values = _factorize(grid.column("pinned", given))
    whole = [int(v) if isinstance(v, float) and v.is_integer() else v for v in values]
    offers = [FREE if offer == FREE else grid.position("pinned", offer) for offer in whole]
    return np.array([*offers, FREE])[codes]


def _coded(column: Any, known: Sequence[str] | None) -> tuple[np.ndarray, Sequence[str]]:
    codes, values = _factorize(column)
    texts = [str(value) for value in values]
    labels = sorted(set(texts)) if known is None else known
    positions = {label: position for position, label in enumerate(labels)}
    return np.array([*(positions.get(text, -1) for text in texts), -1], np.int32)[codes], labels


def _ties(index: Any) -> np.ndarray | None:
    """A DataFrame's index serves as the customers' ids."""
    if index is None:
        return None
    if index.dtype.kind in "iu" and not index.hasnans:
        return index.to_numpy(np.int64).view(np.uint64)
    from pandas.util import hash_pandas_object

    return hash_pandas_object(index, categorize=False).to_numpy()


def _sliced(block: Block, rows: slice) -> Block:
    arrays = {name: part[rows] for name, part in vars(block).items() if hasattr(part, "shape")}
    return Block(**arrays, segments={name: codes[rows] for name, codes in block.segments.items()})
