"""Customers in blocks, and whatever runs a function over them."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

NO_OFFER = -1
FREE = -2


@dataclass(frozen=True)
class Block:
    """m customers × K offers, float32 or float64, each amount over sending nothing."""

    value: np.ndarray
    cost: np.ndarray
    profit: np.ndarray | None = None
    conversions: np.ndarray | None = None  # `value` if left out
    face_value: np.ndarray | None = None
    eligible: np.ndarray | None = None
    pinned: np.ndarray | None = None  # m: an offer, NO_OFFER or FREE; overrides `eligible`
    segments: Mapping[str, np.ndarray] = field(default_factory=dict)  # m codes per column
    tie: np.ndarray | None = None  # m uint64 hashes of the ids; of the row numbers if left out
    weight: np.ndarray | None = None  # m: how many customers each row stands for


class Workers(Protocol):
    """Runs a function over blocks, on threads or on a cluster. Results keep their order.

    Each sequence holds plain values or handles from `keep`; the function sees only values.
    """

    def map[Result](
        self, function: Callable[..., Result], *sequences: Sequence[Any]
    ) -> list[Result]:
        """Bring the results back."""

    def keep(self, function: Callable[..., Any], *sequences: Sequence[Any]) -> list[Any]:
        """Leave the results where they were made, and return handles to them."""


@dataclass(frozen=True)
class Threads:
    """Workers in this process, one per core unless counted. A handle is the value itself."""

    count: int | None = None
    pool: ThreadPoolExecutor | None = None

    @contextmanager
    def pooled(self) -> Iterator[Threads]:
        """The same threads for many short maps, none of which may map on them in turn."""
        with ThreadPoolExecutor(max(self.count or usable_cores(), 1)) as pool:
            yield Threads(self.count, pool)

    def map[Result](
        self, function: Callable[..., Result], *sequences: Sequence[Any]
    ) -> list[Result]:
        calls = list(zip(*sequences, strict=True))
        threads = min(self.count or usable_cores(), len(calls))
        if threads <= 1:
            return [function(*arguments) for arguments in calls]
        with nullcontext(self.pool) if self.pool else ThreadPoolExecutor(threads) as pool:
            return list(pool.map(function, *sequences))

    def keep(self, function: Callable[..., Any], *sequences: Sequence[Any]) -> list[Any]:
        return self.map(function, *sequences)


def usable_cores() -> int:
    return os.process_cpu_count() or 1
