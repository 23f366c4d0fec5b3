"""The rows of the target list and of the effects export, one part at a time."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from learners.contract import Response
from learners.intervals import interval
from optimizer.rule import Rule
from scenarios.campaign.columns import with_columns
from scenarios.campaign.errors import InputError
from scenarios.campaign.limits import access
from scenarios.campaign.lottery import GROUPS
from scenarios.campaign.offers import Menu
from scenarios.campaign.priced import Priced, chosen, lottery_of, price_by_arm
from scenarios.campaign.rows import ROW_ID, Rows
from scenarios.campaign.spec import Campaign
from scenarios.planning.scored import Scored

_OUR_COLUMNS = {
    *("offer", "incremental_conversions", "lower", "upper", "incremental_revenue"),
    *("expected_spend", "expected_profit", "outcome", "effect", "baseline", "supported"),
}
_LOTTERY_COLUMNS = {"group", "probability"}


@dataclass(frozen=True)
class Decision:
    """A plan apart from any list: its offers, and the rule by which it chooses."""

    menu: Menu
    rule: Rule

    def priced(self, scored: Scored) -> Priced:
        return price_by_arm(self.menu, self.rule.segment_labels, scored.rows, scored.predictions)

    def choose(self, scored: Scored) -> np.ndarray:
        return self.rule.choose(self.priced(scored).block(self.menu.objective))

    def chances(self, rows: Rows, priced: Priced, choice: np.ndarray) -> tuple[np.ndarray, ...]:
        """Each customer's lottery group, the offer meant for them, and m × (1 + K) chances."""
        campaign = self.menu.campaign
        lottery = lottery_of(campaign)
        allowed, pinned = access(campaign, self.menu.labels, with_columns(rows, campaign))
        group = lottery.groups(rows.id_hash, allowed, pinned)
        undrawn = self.rule.choose(replace(priced, pinned=pinned).block(self.menu.objective))
        intended = np.where(group == 0, choice, undrawn)
        return group, intended, lottery.chances(intended, allowed, pinned)


def id_column(campaign: Campaign) -> str:
    return campaign.data.id or ROW_ID


def check_column_names(campaign: Campaign) -> None:
    ours = _OUR_COLUMNS | (_LOTTERY_COLUMNS if lottery_of(campaign).is_held else set())
    if clashes := ours.intersection([id_column(campaign), *campaign.data.keep]):
        raise InputError(
            f"data.id and data.keep: liftplan writes its own column {min(clashes)!r}. "
            "Rename yours in the file, or take it out of keep."
        )


def target_table(decision: Decision, scored: Scored, choice: np.ndarray) -> pa.Table:
    menu, rows = decision.menu, scored.rows
    priced = decision.priced(scored)
    worth = priced.worth
    conversion = menu.select(replace(scored.predictions, revenue=None)).conversion
    lower, upper = interval(conversion, is_rate=True) if conversion else (None, None)
    amounts = {
        "incremental_conversions": worth.conversions,
        "lower": lower,
        "upper": upper,
        "expected_spend": worth.spend,
        "expected_profit": worth.profit,
        "incremental_revenue": worth.revenue,
    }
    unknown = pa.nulls(len(choice), pa.float64())
    columns: dict[str, Any] = {
        name: unknown if values is None else chosen(values, choice).round(10)
        for name, values in amounts.items()
    }
    if lottery_of(menu.campaign).is_held:
        group, _, chances = decision.chances(rows, priced, choice)
        columns["group"] = pa.array(GROUPS).take(group)
        columns |= lottery_columns([menu.control, *menu.labels], choice + 1, chances.round(12))
    return list_table(menu, rows, choice, columns)


def list_table(menu: Menu, rows: Rows, choice: np.ndarray, columns: dict[str, Any]) -> pa.Table:
    """The id, the offer, these columns, and then the kept ones."""
    offer = pa.array([menu.control, *menu.labels]).take(choice + 1)
    ours = {id_column(menu.campaign): pa.array(rows.ids), "offer": offer} | columns
    return pa.table(
        ours | {name: pa.array(kept) for name, kept in rows.keep.items() if name not in ours}
    )


def lottery_columns(
    labels: list[str], arm: np.ndarray, chances: np.ndarray
) -> dict[str, np.ndarray]:
    by_arm = {f"probability_{label}": chances[:, k] for k, label in enumerate(labels)}
    return {"probability": chosen(chances, arm)} | by_arm


def effect_table(menu: Menu, scored: Scored) -> pa.Table:
    """A row for each customer, outcome and offer."""
    predictions = menu.select(scored.predictions)
    responses: dict[str, Response] = {
        outcome: response
        for outcome in ("conversion", "revenue")
        if (response := getattr(predictions, outcome))
    }
    shape = len(scored), len(responses), len(menu.items)

    def spread(values: np.ndarray) -> np.ndarray:
        return np.broadcast_to(values, shape).ravel()

    def stacked(by_outcome: list[np.ndarray]) -> np.ndarray:
        return spread(np.stack(by_outcome, axis=1, dtype=np.float32))

    bounds = [interval(r, outcome == "conversion") for outcome, r in responses.items()]
    row, outcome, offer = (spread(index) for index in np.indices(shape, np.int32, sparse=True))
    return pa.table(
        {
            id_column(menu.campaign): _coded(pa.array(scored.rows.ids), row),
            "offer": _coded(menu.labels, offer),
            "outcome": _coded(list(responses), outcome),
            "effect": stacked([response.effect for response in responses.values()]),
            "lower": stacked([lower for lower, _ in bounds]),
            "upper": stacked([upper for _, upper in bounds]),
            "baseline": stacked([response.baseline[:, None] for response in responses.values()]),
            "supported": spread(predictions.supported[:, None]),
        }
    )


def _coded(labels: list[str] | pa.Array, codes: np.ndarray) -> pa.Array:
    if isinstance(labels, pa.ChunkedArray):
        labels = labels.combine_chunks()
    return pa.DictionaryArray.from_arrays(codes, labels, safe=False)


def as_frame(tables: Iterable[pa.Table]) -> pd.DataFrame:
    frame = pa.concat_tables(tables, promote_options="permissive").to_pandas()
    return frame.astype(dict.fromkeys(frame.select_dtypes("category"), "str"))
