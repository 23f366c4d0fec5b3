"""`liftplan noise`."""

from functools import cache
from typing import TYPE_CHECKING, Annotated

import typer

import liftplan
from liftplan.cli.terminal import OutTable, SpecArgument, progress_bars
from scenarios.campaign.errors import InputError

if TYPE_CHECKING:
    import pandas as pd


def noise(
    campaign: SpecArgument,
    rates: Annotated[
        str, typer.Option(metavar="A,B", help="Shares of the buyers to spoil.")
    ] = "0.1,0.3,0.5",
    repeats: Annotated[int, typer.Option(help="Refits for each kind of noise and rate.")] = 3,
    out: OutTable = None,
) -> None:
    """Show what buyers recorded as non-buyers would do to the plan."""
    from liftplan.files.single import save_table
    from liftplan.wording.learners import describe_noise

    try:
        shares = [float(rate) for rate in rates.split(",")]
    except ValueError:
        raise InputError(f"--rates {rates}: write shares of the buyers, as in 0.1,0.3.") from None

    @cache
    def table() -> pd.DataFrame:
        with progress_bars() as progress:
            return liftplan.noise_check(campaign, shares, repeats, progress)

    if out is not None:  # first, so that a bad path is refused before the fits
        save_table(out, lambda: [table()])
    typer.echo(describe_noise(table()))
