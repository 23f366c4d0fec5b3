"""`liftplan design`."""

from pathlib import Path

import typer

import liftplan
from liftplan.cli.terminal import OutFolder, SpecArgument, show_warnings


def design(campaign: SpecArgument, out: OutFolder = Path("design")) -> None:
    """With no history yet, draw a randomized first campaign."""
    from liftplan.wording.trials import describe_design

    summary = liftplan.design(campaign, out).summary
    show_warnings(summary["warnings"])
    typer.echo(describe_design(summary))
    typer.echo(f"\nThe list is in {out / 'targets.csv'}. With outcomes added, it is a history.")
