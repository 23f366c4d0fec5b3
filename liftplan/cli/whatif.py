"""`liftplan whatif`."""

from typing import Annotated

import typer

import liftplan
from liftplan.cli.terminal import OutTable, RunArgument, parse_setting, progress_bars


def whatif(
    folder: RunArgument,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=A,B", help="Values to try. Several keys form a grid."),
    ] = None,
    scenarios: Annotated[
        list[str] | None,
        typer.Option("--scenario", help="One of the spec's. All of them, if nothing is asked."),
    ] = None,
    out: OutTable = None,
) -> None:
    """Try other limits, costs and effects, with no refit."""
    from liftplan.files.single import save_table
    from liftplan.wording.tables import describe_whatif

    grid: dict[str, list[object]] = {}
    for key, values in map(parse_setting, settings or []):
        grid.setdefault(key, []).extend(values)
    result = liftplan.load_run(folder)
    named = {name: result.campaign.scenario(name) for name in scenarios or []}
    with progress_bars() as progress:
        table = result.whatif(grid, named, progress)
    typer.echo(describe_whatif(table, result.summary["objective"]))
    if out is not None:
        save_table(out, lambda: [table])
