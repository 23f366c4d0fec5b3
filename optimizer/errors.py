"""Why the allocator may give no plan."""

from collections.abc import Mapping


class ProblemError(ValueError):
    """The numbers or the limits are malformed."""


class Infeasible(ValueError):
    """No plan meets the limits.

    `nearest` maps each conflicting limit to the closest value that works with the others left as
    they are, or to None where changing that one alone is not enough.
    """

    def __init__(self, message: str, nearest: Mapping[str, float | None] | None = None) -> None:
        super().__init__(message)
        self.nearest = dict(nearest or {})


class NoPlanFound(RuntimeError):
    """The search stopped without a plan, although one may exist."""
