"""The leaderboard and the noise check as text."""

from typing import Any

import pandas as pd

from liftplan.wording.text import TITLES, figure, paragraphs, prose, ranged, table
from scenarios.planning.compare import Leaderboard


def describe_leaderboard(board: Leaderboard) -> str:
    reference = board.table.set_index("learner").loc[board.reference, "r_loss"]

    def total(row: dict[str, Any], name: str, scale: float = 1) -> str:
        ends = {"estimate": name, "lower": f"{name}_lower", "upper": f"{name}_upper"}
        return ranged({key: row[column] * scale for key, column in ends.items()})

    against = f"Against {board.reference}"
    rows = [["Learner", TITLES[board.objective], against, "R-loss, % more", "Seconds"]]
    for row in board.table.to_dict("records"):
        changes = [total(row, "value_change"), total(row, "r_loss_change", 100 / (reference or 1))]
        if row["learner"] == board.reference:
            changes = ["", ""]
        rows.append([row["learner"], total(row, "value"), *changes, f"{row['fit_seconds']:.1f}"])
    heading = (
        f"Each learner's plan at a spend of {figure(board.spend)}, on outcomes that it never saw, "
        "with 95% intervals. A lower R-loss is better."
    )
    return paragraphs(
        [prose(heading), table(rows), "\n".join(map(prose, board.verdict.splitlines()))]
    )


def describe_noise(found: pd.DataFrame) -> str:
    accuracy = [["Noise", "AUC", "Baseline ECE", "Effect ECE", "Lift at 10%", "Its spread"]]
    plans = [
        ["Noise", "List changed", "Planned", "Expected", "Real", "Planned spend", "Real spend"]
    ]
    for row in found.to_dict("records"):
        name = f"{row['noise']} {row['rate'] * 100:g}%" if row["rate"] else "none"
        measures = ("auc", "baseline_ece", "effect_ece", "lift", "lift_spread")
        accuracy.append([name, *(f"{row[key]:.4f}" for key in measures)])
        totals = ("planned", "expected", "real", "planned_spend", "real_spend")
        plans.append([name, f"{row['list_changed']:.0%}", *(figure(row[key]) for key in totals)])
    return paragraphs(
        [
            "Models learned from spoiled histories, judged on the real, held-out outcomes:",
            table(accuracy),
            f"Their plans, in {TITLES[found['objective'].iloc[0]].lower()}:",
            table(plans),
            prose(
                "Planned and Expected are what a run on the spoiled history would report, and Real "
                "is the same plan on the real outcomes. In the first row only the seed changes."
            ),
        ]
    )
