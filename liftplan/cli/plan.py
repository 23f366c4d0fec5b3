"""`liftplan plan`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import liftplan
from liftplan.cli.terminal import RunArgument, parse_setting, progress_bars, show_run
from scenarios.campaign.errors import InputError


def plan(
    folder: RunArgument,
    out: Annotated[Path | None, typer.Option(help="The folder to write; else only print.")] = None,
    budget: Annotated[float | None, typer.Option(help="The most to spend.")] = None,
    min_roi: Annotated[float | None, typer.Option(help="The least profit per unit spent.")] = None,
    maximize: Annotated[str | None, typer.Option(help="conversions, revenue or profit.")] = None,
    target: Annotated[float | None, typer.Option(help="Spend the least that brings this.")] = None,
    confidence: Annotated[float | None, typer.Option(help="Hold limits with this chance.")] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Any other key. `none` takes one out."),
    ] = None,
    scenario: Annotated[str | None, typer.Option(help="Start from a named scenario.")] = None,
    export: Annotated[
        Path | None, typer.Option(help="Write the whole integer program: a new .lp or .mps.")
    ] = None,
) -> None:
    """Plan again from a finished run, with no refit."""
    options = {
        "budget": budget,
        "min_roi": min_roi,
        "maximize": maximize,
        "target": target,
        "confidence": confidence,
    }
    changes: dict[str, Any] = {key: value for key, value in options.items() if value is not None}
    for key, values in map(parse_setting, settings or []):
        if len(values) != 1:
            raise InputError(f"--set {key}: give one value. To try several, use `liftplan whatif`.")
        changes[key] = values[0]
    with progress_bars() as progress:
        progress("Planning", 0, 1)
        result = liftplan.load_run(folder)
        named = {} if scenario is None else result.campaign.scenario(scenario)
        result = result.plan(named, **changes)
        progress("Planning", 1, 1)
        if export is not None:
            result.export_ilp(export)
        if out is not None:
            result.save(out, progress)
    show_run(result.summary, out)
