"""What the commands share: their arguments, progress bars and warnings."""

import re
import tomllib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from scenarios.campaign.errors import InputError

SpecArgument = Annotated[Path, typer.Argument(metavar="CAMPAIGN", help="The campaign.toml.")]
RunArgument = Annotated[Path, typer.Argument(metavar="DIR", help="The folder of a finished run.")]
OutFolder = Annotated[Path, typer.Option(help="The folder to write.")]
OutTable = Annotated[
    Path | None, typer.Option(help="Also write the whole table: a new .csv, .parquet or .xlsx.")
]


@contextmanager
def progress_bars() -> Iterator[Callable[[str, int, int | None], None]]:
    """A bar for each stage on a terminal, and otherwise a line as each begins."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskID, TaskProgressColumn, TimeElapsedColumn

    console = Console(stderr=True)
    columns = "{task.description}", BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    tasks: dict[str, TaskID] = {}
    with Progress(*columns, console=console, disable=not console.is_terminal) as bars:

        def report(stage: str, done: int, total: int | None) -> None:
            if stage not in tasks:
                tasks[stage] = bars.add_task(stage, total=total)
                if bars.disable:
                    typer.echo(f"{stage}...", err=True)
            bars.update(tasks[stage], completed=done, total=total)

        yield report


def show_warnings(warnings: Iterable[str]) -> None:
    for warning in warnings:
        typer.echo(f"Warning: {warning}", err=True)


def show_run(summary: Mapping[str, Any], folder: Path | None) -> None:
    from liftplan.wording.run import describe_run

    show_warnings(summary["warnings"])
    typer.echo(describe_run(summary))
    if folder is not None:
        targets = (
            folder / "targets.csv" if (folder / "targets.csv").exists() else folder / "targets"
        )
        typer.echo(f"\nThe list is in {targets}, and the report in {folder / 'report.html'}.")


def parse_setting(text: str) -> tuple[str, list[Any]]:
    """`key=1,2` as a key and its values. `none` takes the key out, and bare words are text."""
    key, equals, values = (part.strip() for part in text.partition("="))
    if not (key and equals and values):
        raise InputError(f"--set {text}: write a key and its value, as in plan.budget=5000.")
    if re.search(r"(^|,)\d{1,3},0\d\d($|[,.])", values):
        raise InputError(f"--set {text}: commas part the values. Write 10000, not 10,000.")
    if values[0] in "[{\"'":
        parsed = _toml_value(f"[{values}]")
        if not isinstance(parsed, list):
            raise InputError(f"--set {text}: the value is not valid TOML. Check its quotes.")
        return key, parsed
    words = [word.strip() for word in values.split(",") if word.strip()]
    return key, [None if word.lower() == "none" else _toml_value(word) for word in words]


def _toml_value(text: str) -> Any:
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return text
