"""`liftplan explain`."""

from typing import Annotated

import typer

import liftplan
from liftplan.cli.terminal import RunArgument
from scenarios.campaign.errors import InputError


def explain(
    folder: RunArgument,
    customer: Annotated[
        str | None, typer.Option(metavar="ID", help="Say why this customer got their offer.")
    ] = None,
    rules: Annotated[int | None, typer.Option(help="Show this many rules, up to 12.")] = None,
    sql: Annotated[
        bool, typer.Option("--sql", help="Print only the rule-only plan's query.")
    ] = False,
    table: Annotated[str, typer.Option(help="The table that the query reads.")] = "customers",
) -> None:
    """Say who gets what, in a few rules and as SQL, or for one customer."""
    if (customer is not None) + (rules is not None) + sql > 1:
        raise InputError("--customer, --rules and --sql each ask for something else. Give one.")
    explanation = liftplan.load_run(folder).explanation
    if customer is not None:
        typer.echo(explanation.describe_customer(customer))
    elif sql:
        typer.echo(explanation.sql(table), nl=False)
    else:
        typer.echo(explanation.describe(rules))
        if explanation.rule_plan and explanation.rule_plan.rules:
            typer.echo(f"\n{explanation.sql(table)}", nl=False)
