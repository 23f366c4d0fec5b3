"""`liftplan budget`."""

from typing import Annotated

import typer

import liftplan
from liftplan.cli.terminal import OutTable, RunArgument


def budget(
    folder: RunArgument,
    at: Annotated[
        list[float] | None, typer.Option(min=0, help="A budget to show. Repeat it for several.")
    ] = None,
    target: Annotated[float | None, typer.Option(help="Find the budget that brings this.")] = None,
    out: OutTable = None,
) -> None:
    """Show what each budget would bring."""
    from liftplan.files.single import save_table
    from liftplan.wording.tables import describe_budgets

    result = liftplan.load_run(folder)
    budgets = result.budgets(at, target)
    typer.echo(describe_budgets(budgets, result.summary["objective"]))
    if out is not None:
        save_table(out, lambda: [budgets.curve])
