"""`liftplan readout`."""

import json
from pathlib import Path
from typing import Annotated

import typer

import liftplan
from liftplan.cli.terminal import RunArgument, show_warnings


def readout(
    folder: RunArgument,
    results: Annotated[Path, typer.Argument(help="What was sent and bought, like the history.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON in place of text.")] = False,
) -> None:
    """Measure what the campaign really brought, against the forecast."""
    from liftplan.wording.trials import describe_readout

    found = liftplan.load_run(folder).readout(results)
    show_warnings(found["warnings"])
    typer.echo(json.dumps(found, indent=2) if as_json else describe_readout(found))
