"""`liftplan compare`."""

from functools import cache
from typing import TYPE_CHECKING, Annotated

import typer

import liftplan
from liftplan.cli.terminal import OutTable, SpecArgument, progress_bars, show_warnings

if TYPE_CHECKING:
    from scenarios.planning.compare import Leaderboard


def compare(
    campaign: SpecArgument,
    learners: Annotated[
        str | None, typer.Option(metavar="A,B", help="Those to set against the spec's own.")
    ] = None,
    out: OutTable = None,
) -> None:
    """Rank learners by what their plans bring on held-out outcomes."""
    from liftplan.files.single import save_table
    from liftplan.wording.learners import describe_leaderboard
    from scenarios.planning.compare import DEFAULT_RIVALS

    names = [name.strip() for name in (learners or "").split(",") if name.strip()]

    @cache
    def board() -> Leaderboard:
        with progress_bars() as progress:
            return liftplan.compare(campaign, names or DEFAULT_RIVALS, progress)

    if out is not None:  # first, so that a bad path is refused before the fits
        save_table(out, lambda: [board().table])
    show_warnings(board().warnings)
    typer.echo(describe_leaderboard(board()))
