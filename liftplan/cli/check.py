"""`liftplan check`."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from scenarios.campaign.rows import History


def check(spec: Annotated[Path, typer.Argument(help="The campaign.toml to check.")]) -> None:
    """List every problem in the spec and the data, with no fit."""
    from scenarios.campaign.spec_file import read_spec
    from scenarios.planning.checkup import check_up

    campaign = read_spec(spec)
    found = check_up(campaign)
    if found.history:
        for line in _describe(found.history, campaign.data.lower_is_better):
            typer.echo(line)
    if found.customers is not None:
        typer.echo(f"Customers: {found.customers:,}{_left_out(found.customers_dropped)}")
    for warning in found.warnings:
        typer.echo(f"Warning: {warning}", err=True)
    found.problems.raise_any()
    following = "run" if found.history else "design"
    typer.echo(f"No problems found. Next: liftplan {following} {spec} --out {following}")


def _describe(history: History, lower_is_better: bool) -> Iterator[str]:
    trial = history.trial
    yield f"History: {len(trial.arm):,} rows{_left_out(history.dropped)}"
    width = max(map(len, trial.arms)) + 2
    for code, label in enumerate(trial.arms):
        own = trial.arm == code
        line = f"  {label or '(empty)':<{width}}{own.sum():>10,} rows"
        if trial.conversion is not None:
            line += f"  {trial.conversion[own].mean():>7.2%} converted"
        if trial.revenue is not None:
            line += (
                f"  {trial.revenue[own].mean() * (-1 if lower_is_better else 1):>10,.2f} on average"
            )
        yield line + ("  (control)" if code == 0 else "")
    records = history.schema["features"]
    headings = {"number": "Numbers", "category": "Categories", "date": "Dates", "empty": "Empty"}
    for kind, heading in headings.items():
        if names := [name for name, record in records.items() if record["kind"] == kind]:
            yield f"  {heading}: {', '.join(names)}"


def _left_out(dropped: Mapping[str, int]) -> str:
    return "".join(f"; {count:,} left out ({reason})" for reason, count in dropped.items())
