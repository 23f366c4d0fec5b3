"""SHAP values of the effect: how much each feature moves it from that of the average customer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray

from scenarios.explain.groups import membership
from scenarios.explain.scales import SMALLEST_GROUP, Scale
from scenarios.explain.subject import Subject
from scenarios.explain.tree import Grower, squared

OTHERS = "(all others)"
_MOST_PLAYERS = 14
_CUSTOMERS, _PEERS = 160, 4
_PEERS_OF_ONE = 400
_STAND_IN_LEAVES = 64
_CLEAR_TREND = 0.6

Predict = Callable[[pd.DataFrame], np.ndarray]  # features to m × K effects
Players = dict[str, list[str]]  # features that are swapped together, by name


@dataclass(frozen=True)
class Attribution:
    usual: np.ndarray  # K: the mean effect among the peers
    values: np.ndarray  # customers × players × K; with `usual` they add up to each one's effect


def shap_values(
    predict: Predict,
    customers: pd.DataFrame,
    peers: pd.DataFrame,
    players: Sequence[list[str]],
    random: np.random.Generator,
) -> Attribution:
    """Turn each peer into each customer, a player at a time, in a random order and its reverse."""
    count = len(players)
    turns = np.argsort(random.random((len(peers), count)), axis=1)
    turns = np.concatenate([turns, count - 1 - turns])
    customer, walk, step = (
        index.ravel() for index in np.indices((len(customers), len(turns), count + 1))
    )
    pool = pd.concat([customers, peers], ignore_index=True)
    peer = len(customers) + walk % len(peers)
    columns: dict[str, ExtensionArray] = {}
    for player, names in enumerate(players):
        source = np.where(turns[walk, player] < step, customer, peer)
        columns |= {name: pool[name].array.take(source) for name in names}
    effects = predict(pd.DataFrame(columns, pd.RangeIndex(len(step)), copy=False)[list(pool)])
    effects = effects.reshape(len(customers), len(turns), count + 1, -1)
    steps = np.take_along_axis(np.diff(effects, axis=2), turns[None, :, :, None], axis=2)
    return Attribution(effects[0, :, 0].mean(axis=0), steps.mean(axis=1))


def overall_drivers(subject: Subject) -> pd.DataFrame:
    """By offer and feature, largest first: the mean size of its SHAP value, and its direction."""
    columns = ["offer", "feature", "importance", "direction"]
    if not subject.scales:
        return pd.DataFrame(columns=columns)
    random = np.random.default_rng(subject.menu.campaign.model.seed)
    predict, features = predictor(subject), subject.crowd.rows.features
    customers, peers = _draw(features, _CUSTOMERS, random), _draw(features, _PEERS, random)
    players = _players(predict, customers, _draw(features, len(customers), random))
    values = shap_values(predict, customers, peers, list(players.values()), random).values
    # SHAP values average 0 over everyone. Making them do so removes most of the few peers' luck.
    values = values - values.mean(axis=0)
    scales = {scale.name: scale for scale in subject.scales}
    records = [
        (
            offer,
            name,
            np.abs(values[:, player, column]).mean(),
            _direction(scales[name], customers[name], values[:, player, column])
            if name in scales
            else "",
        )
        for column, offer in enumerate(subject.menu.labels)
        for player, name in enumerate(players)
    ]
    table = pd.DataFrame(records, columns=columns)
    order = np.lexsort((-table["importance"], table.index // len(players)))
    return table.iloc[order].reset_index(drop=True)


def drivers_of_one(subject: Subject, customer: pd.DataFrame, offer: int) -> pd.DataFrame:
    """By feature, largest first: the customer's value, and its SHAP value for one offer."""
    if customer.columns.empty:
        return pd.DataFrame(columns=["feature", "value", "shap"])
    random = np.random.default_rng(subject.menu.campaign.model.seed)
    predict, peers = predictor(subject), _draw(subject.crowd.rows.features, _PEERS_OF_ONE, random)
    players = _players(predict, customer.iloc[np.zeros(len(peers), int)], peers)
    values = shap_values(predict, customer, peers, list(players.values()), random).values
    table = pd.DataFrame(
        {
            "feature": list(players),
            "value": [customer[name].iloc[0] if name in customer else "" for name in players],
            "shap": values[0, :, offer],
        }
    )
    return table.sort_values("shap", key=abs, ascending=False, ignore_index=True)


def predictor(subject: Subject) -> Predict:
    """The model, or for a stored run without one, a deep tree of its stored predictions."""
    if (model := subject.study.model) is not None:
        return lambda features: subject.response(model.predict(features)).effect
    grower = Grower(subject.scales, subject.codes, subject.effects, SMALLEST_GROUP)
    leaves = grower.grow(squared, _STAND_IN_LEAVES, depth=_STAND_IN_LEAVES)
    means, groups = np.array([leaf.mean for leaf in leaves]), [leaf.group for leaf in leaves]
    return lambda features: means[membership(groups, features)]


def _draw(features: pd.DataFrame, count: int, random: np.random.Generator) -> pd.DataFrame:
    return features.iloc[random.permutation(len(features))[:count]].reset_index(drop=True)


def _players(predict: Predict, customers: pd.DataFrame, peers: pd.DataFrame) -> Players:
    """Each feature alone, unless there are many: then those that matter least go together."""
    names = list(customers)
    if len(names) <= _MOST_PLAYERS + 1:
        return {name: [name] for name in names}
    rows = min(len(customers), 40)
    pool = pd.concat([customers[:rows], peers[:rows]], ignore_index=True)
    swapped, row = (index.ravel() for index in np.indices((len(names) + 1, rows)))
    trials = {n: pool[n].array.take(row + rows * (swapped == j)) for j, n in enumerate(names)}
    effects = predict(pd.DataFrame(trials, copy=False)).reshape(len(names) + 1, -1)
    order = np.argsort(-np.abs(effects[:-1] - effects[-1]).mean(axis=1), kind="stable")
    ranked = [names[place] for place in order]
    return {name: [name] for name in ranked[:_MOST_PLAYERS]} | {OTHERS: ranked[_MOST_PLAYERS:]}


def _direction(scale: Scale, column: pd.Series, values: np.ndarray) -> str:
    """Where the effect is larger, if that can be put simply."""
    codes = scale.codes(column)
    codes, values = codes[codes > 0], values[codes > 0]
    if len(codes) < 2 or not np.ptp(codes) or not np.ptp(values):
        return ""
    if scale.kind == "category":
        # A label seen once or twice does not win on luck.
        best = np.argmax(np.bincount(codes, values)[1:] / (np.bincount(codes)[1:] + 2))
        return f"largest for {scale.labels[best]}"
    trend = np.corrcoef(codes, values)[0, 1]
    if abs(trend) < _CLEAR_TREND:
        return "no single direction"
    ends = ("no", "yes") if scale.kind == "yes_no" else ("low", "high")
    return f"larger when {ends[int(trend > 0)]}"
