"""`liftplan init`."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from scenarios.campaign.errors import InputError

_GUESSED = "Guessed if left out."


def init(
    history: Annotated[Path, typer.Argument(help="A past campaign: CSV, TSV, Parquet or xlsx.")],
    out: Annotated[Path, typer.Option(help="The spec to write.")] = Path("campaign.toml"),
    treatment: Annotated[str | None, typer.Option(help=f"The offer's column. {_GUESSED}")] = None,
    control: Annotated[str | None, typer.Option(help=f"The label for no offer. {_GUESSED}")] = None,
    conversion: Annotated[str | None, typer.Option(help=f"A yes/no outcome. {_GUESSED}")] = None,
    revenue: Annotated[str | None, typer.Option(help=f"An amount as outcome. {_GUESSED}")] = None,
    encoding: Annotated[str | None, typer.Option(help="Such as cp932. UTF-8 if left out.")] = None,
    sheet: Annotated[str | None, typer.Option(help="Which sheet of a workbook.")] = None,
) -> None:
    """Draft campaign.toml from a past campaign's columns."""
    from scenarios.campaign.data_spec import Data
    from scenarios.campaign.drafting.draft import MARK, Known, draft_spec
    from scenarios.campaign.spec_errors import validated

    taken = f"{out} already exists, and is left as it is. Name another file with --out."
    if out.exists():
        raise InputError(taken)
    options = {key: value for key, value in (("encoding", encoding), ("sheet", sheet)) if value}
    data = validated(Data, {"control": "", **options}, "")
    known = Known(treatment, control, conversion, revenue)
    try:
        text = draft_spec(history, _path_from(out.parent, history), data, known)
    except InputError as error:
        # There is no spec yet, so these keys are options.
        message = str(error).replace("`encoding` in [data]", "--encoding")
        raise InputError(*message.replace("`sheet` in [data]", "--sheet").split("\n")) from None
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        with out.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise InputError(f"{out} can't be written: {error.strerror}. Use another --out.") from None
    typer.echo(f"Wrote {out}. Look over the lines marked {MARK}, then: liftplan check {out}")


def _path_from(folder: Path, file: Path) -> str:
    """Relative where the two lie close, so that they can be moved together."""
    file = file.parent.resolve() / file.name  # a link such as latest.csv stays a link
    with suppress(ValueError):  # on Windows they may be on different drives
        relative = Path(os.path.relpath(file, folder.resolve()))
        if relative.parts.count("..") <= 2:
            return relative.as_posix()
    return file.as_posix()
