"""`liftplan score`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

import liftplan
from liftplan.cli.terminal import RunArgument, show_warnings


def score(
    folder: RunArgument,
    customers: Annotated[Path, typer.Argument(help="New customers, in the list's columns.")],
    out: Annotated[Path, typer.Option(help="A new .csv, .parquet or .xlsx file.")],
    date: Annotated[
        str | None, typer.Option(help="The day of sending, where dates are features.")
    ] = None,
) -> None:
    """Give new customers their effects and offers, by the plan's rule."""
    from liftplan.files.single import save_table

    warnings: list[str] = []
    warnings += save_table(
        out, partial(liftplan.load_run(folder)._scores, customers, date, warnings)
    )
    show_warnings(dict.fromkeys(warnings))
    typer.echo(
        f"Wrote {out}. Each customer is judged alone, by the plan's prices, so the budget and the "
        "other limits do not cap this list."
    )
