"""`liftplan demo`."""

from pathlib import Path
from typing import Annotated

import typer

import liftplan
from liftplan.cli.terminal import progress_bars, show_run
from scenarios.campaign.errors import InputError


def demo(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="Where to write it.")] = Path(
        "liftplan-demo"
    ),
    seed: Annotated[int, typer.Option(min=0, help="Draws another campaign.")] = 0,
) -> None:
    """Write a simulated campaign into DIR and run it."""
    from liftplan.files.single import new_file
    from liftplan.files.writers import encode_csv
    from liftplan.wording.trials import describe_truth
    from scenarios.planning.truth import true_totals
    from scenarios.simulate.demo import demo_campaign

    simulation, spec = demo_campaign(seed)
    files = {
        folder / "campaign.toml": spec.encode(),
        folder / "history.csv": bytes(encode_csv(simulation.history, header=True).data),
        folder / "customers.csv": bytes(encode_csv(simulation.customers, header=True).data),
    }
    for path, content in files.items():
        if path.exists() and path.read_bytes() != content:
            raise InputError(f"{path} is not the demo's, so it stays. Name another folder.")
    for path, content in files.items():
        if not path.exists():
            with new_file(path) as draft:
                draft.write_bytes(content)
    with progress_bars() as progress:
        result = liftplan.run(folder / "campaign.toml", folder / "run", progress=progress)
    typer.echo(
        f"This campaign is simulated: no real customer is in it. Its files are in {folder}.\n"
    )
    show_run(result.summary, folder / "run")
    typer.echo("\n" + describe_truth(result.summary, true_totals(simulation, result._plan)))
