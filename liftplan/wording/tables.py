"""What-ifs and budgets as text."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from liftplan.wording.text import TITLES, figure, paragraphs, prose, ranged, table
from scenarios.planning.budgets import Budgets


def describe_whatif(scenarios: pd.DataFrame, objective: str) -> str:
    header = ["Scenario", "Spend", TITLES[objective], "Against base", "Profit", "ROI"]
    rows, notes = [[*header, "Break-even margin", "and effect"]], []
    for row in scenarios.to_dict("records"):
        if row["note"]:
            notes.append(prose(f"{row['scenario']}: {row['note']}"))
        if pd.isna(row["spend"]):
            rows.append([row["scenario"], row["status"], *[""] * 6])
            continue
        shares = (row["break_even_margin"], row["break_even_effect"])
        rows.append(
            [
                row["scenario"] + (" *" if row["model_based"] else ""),
                figure(row["spend"]),
                _ranged(row, objective),
                _ranged(row, f"{objective}_change"),
                figure(row["profit"]),
                figure(row["roi"], "roi"),
                *("-" if pd.isna(share) else f"{share:.0%}" for share in shares),
            ]
        )
    if scenarios["model_based"].any():
        notes.append("* Model-based: it uses an amount or term that was never tested.")
    return paragraphs([f"Expected on held-out outcomes, with 95% ranges\n{table(rows)}", *notes])


def describe_budgets(budgets: Budgets, objective: str) -> str:
    shown = list(dict.fromkeys([objective, "profit", "roi"]))
    header = ["Budget", *(TITLES[name] for name in shown)]

    def cells(row: Mapping[str, Any]) -> list[str]:
        return [figure(row["budget"]), *(_ranged(row, name) for name in shown)]

    curve = [[*cells(row), _ranged(row, "last_unit")] for row in budgets.curve.to_dict("records")]
    answers = [[row["question"], *cells(row)] for row in budgets.landmarks.to_dict("records")]
    return paragraphs(
        [
            "Expected on held-out outcomes, with 95% ranges\n"
            + table([[*header, "Gain per unit since the row above"], *curve]),
            "Budgets worth knowing\n" + table([["", *header], *answers]),
        ]
    )


def _ranged(row: Mapping[str, Any], name: str) -> str:
    ends = {"estimate": name, "lower": f"{name}_lower", "upper": f"{name}_upper"}
    return ranged({end: row.get(column) for end, column in ends.items()}, name)
