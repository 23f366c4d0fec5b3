"""The `liftplan` command. Commands import what they need when they run, so that help is quick."""

import sys
from collections.abc import Sequence
from typing import Annotated

import typer

import liftplan
from liftplan.cli import (
    budget,
    check,
    compare,
    demo,
    design,
    explain,
    init,
    noise,
    plan,
    readout,
    run,
    score,
    whatif,
)

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    demo.demo,
    init.init,
    check.check,
    run.run,
    plan.plan,
    budget.budget,
    whatif.whatif,
    explain.explain,
    score.score,
    compare.compare,
    noise.noise,
    design.design,
    readout.readout,
):
    app.command()(command)


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"liftplan {liftplan.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Who gets which offer, within a budget, and what that will bring."""


def main(arguments: Sequence[str] | None = None) -> None:
    # A console that can't show a label must not cost the user a finished run's summary.
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(arguments, prog_name="liftplan")
    except (ValueError, RuntimeError, OSError) as error:
        if (code := _exit_code(error)) is None:
            raise
        typer.echo(f"Error: {_message(error)}", err=True)
        sys.exit(code)


def _exit_code(error: Exception) -> int | None:
    codes = {
        liftplan.Infeasible: 3,
        liftplan.NoPlanFound: 4,
        (OSError, liftplan.InputError, liftplan.ProblemError): 2,
        liftplan.LearningError: 2,
    }
    return next((code for kind, code in codes.items() if isinstance(error, kind)), None)


def _message(error: Exception) -> str:
    if not isinstance(error, OSError):
        return str(error)
    place = f"{error.filename}: " if error.filename else ""
    return f"{place}{error.strerror or error}. Check the path, its permissions and the free space."
