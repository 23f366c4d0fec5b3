"""`liftplan run`."""

from pathlib import Path
from typing import Annotated

import typer

import liftplan
from liftplan.cli.terminal import OutFolder, SpecArgument, progress_bars, show_run


def run(
    campaign: SpecArgument,
    out: OutFolder = Path("run"),
    cluster: Annotated[
        str | None, typer.Option(help='A Dask scheduler\'s address, or "local".')
    ] = None,
) -> None:
    """Learn, score, plan, evaluate and report."""
    with progress_bars() as progress:
        result = liftplan.run(campaign, out, cluster=cluster, progress=progress)
    show_run(result.summary, out)
