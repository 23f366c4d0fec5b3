"""The one error for bad input, and a way to gather several before raising it."""

from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager


class InputError(ValueError):
    """Problems that the user can fix. Each names the file, the column or key, and the remedy."""

    def __init__(self, *problems: str) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        return "\n".join(self.problems)


class Problems:
    """Gathers the problems of independent checks, so that the user sees them all at once."""

    def __init__(self) -> None:
        self.found: list[str] = []

    def add(self, *problems: str) -> None:
        self.found += [problem for problem in problems if problem not in self.found]

    @contextmanager
    def gathering(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.add(*error.problems)

    def run[Key, Result](
        self, jobs: Mapping[Key, Callable[[], Result]], threads: int = 1
    ) -> dict[Key, Result]:
        """The results of the jobs that had no problem."""
        if threads > 1:
            with ThreadPoolExecutor(threads) as pool:
                jobs = {key: pool.submit(job).result for key, job in jobs.items()}
        results = {}
        for key, job in jobs.items():
            with self.gathering():
                results[key] = job()
        return results

    def raise_any(self) -> None:
        if self.found:
            raise InputError(*self.found)
