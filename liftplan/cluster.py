"""Workers on a Dask cluster, which run the same functions as threads do on one machine."""

import logging
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from optimizer.blocks import Threads, Workers, usable_cores
from scenarios.campaign.errors import InputError

if TYPE_CHECKING:
    from distributed import Client

CONNECT_SECONDS = 4
WORKER_SECONDS = 10


@contextmanager
def connect(cluster: str | Client | None) -> Iterator[Workers]:
    """Workers on threads (None), on new local processes ("local"), at an address, or of a client.

    Closes only what it opened.
    """
    if cluster is None:
        yield Threads()
        return
    try:
        import distributed
    except ImportError:
        raise InputError(
            "A cluster needs Dask, which is not installed. Install liftplan with its [dask] "
            "extra, or leave the cluster out to run on this machine."
        ) from None

    with ExitStack() as opened:
        if isinstance(cluster, distributed.Client):
            client = cluster
        elif cluster == "local":
            local = opened.enter_context(local_cluster(usable_cores()))
            client = opened.enter_context(distributed.Client(local, set_as_default=False))
        else:
            client = opened.enter_context(_reach(cluster))
        _check_workers(client)
        yield DaskWorkers(client)


def local_cluster(processes: int, memory_limit: str | None = None) -> Any:
    """Worker processes on this machine that listen on loopback only, with no dashboard."""
    from distributed import LocalCluster

    # Even with no dashboard, Dask serves a status page, by default on every interface.
    return LocalCluster(
        n_workers=processes,
        threads_per_worker=1,
        memory_limit=memory_limit,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        worker_dashboard_address="127.0.0.1:0",
        silence_logs=logging.ERROR,
    )


def _reach(address: str) -> Client:
    from distributed import Client

    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address} ({error}). Give the address that `dask "
            'scheduler` printed, such as tcp://host:8786, or "local" to use this machine.'
        ) from None


def _check_workers(client: Client) -> None:
    """Fail now, rather than wait for ever or fail inside a task."""
    if client.status != "running":
        raise InputError("The Dask client is closed. Pass one that is connected.")
    try:
        if client.cluster is None:  # one that manages its own workers may start them on demand
            client.wait_for_workers(1, timeout=WORKER_SECONDS)
    except TimeoutError:
        raise InputError(
            f"The Dask scheduler at {client.scheduler.address} has no workers. Start some with "
            f"`dask worker {client.scheduler.address}`."
        ) from None
    installed = client.run(lambda: bool(__import__("importlib.util").util.find_spec("liftplan")))
    if lacking := [worker for worker, found in installed.items() if not found]:
        raise InputError(f"liftplan is not installed on the Dask workers {', '.join(lacking)}.")


@dataclass(frozen=True)
class _Sealed:
    """A plain value that Dask must pass on as it is, not search for tasks and keys."""

    value: Any


def _call(function: _Sealed, *arguments: Any) -> Any:
    return function.value(*(a.value if isinstance(a, _Sealed) else a for a in arguments))


def _same(function: _Sealed) -> _Sealed:
    return function


@dataclass(frozen=True)
class DaskWorkers:
    """A handle is a future. Nothing is scattered, so what a dead worker held is computed again."""

    client: Client

    def map[Result](
        self, function: Callable[..., Result], *sequences: Sequence[Any]
    ) -> list[Result]:
        return list(self.client.gather(self.keep(function, *sequences)))

    def keep(self, function: Callable[..., Any], *sequences: Sequence[Any]) -> list[Any]:
        from distributed import Future

        if not any(len(sequence) for sequence in sequences):
            return []
        # As a task of its own, a function that holds a model travels once to each worker.
        shared = self.client.submit(_same, _Sealed(function), pure=False)
        arguments = [
            [item if isinstance(item, Future) else _Sealed(item) for item in sequence]
            for sequence in sequences
        ]
        with warnings.catch_warnings():  # its advice, to scatter, would lose data with a worker
            warnings.filterwarnings("ignore", "Sending large graph")
            return list(
                self.client.map(_call, [shared] * len(arguments[0]), *arguments, pure=False)
            )
