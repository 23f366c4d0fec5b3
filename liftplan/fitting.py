"""Effects from a DataFrame, with no spec and no money."""

import json
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from datetime import date
from math import isfinite
from numbers import Real
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from learners import fit as fitting
from learners import ladder
from learners.contract import LearningError, Model, Terms
from learners.intervals import interval
from liftplan.frame_arguments import check_level, read_trial, warn
from scenarios.campaign.errors import InputError
from scenarios.campaign.frames import arm_label, features_from_frame
from scenarios.campaign.rows import Schema

_FORMAT = 1


@dataclass(frozen=True)
class Effects:
    """Each frame is the customers' index × the offers' labels."""

    effect: pd.DataFrame
    lower: pd.DataFrame
    upper: pd.DataFrame
    baseline: pd.Series  # the expected outcome with no offer
    supported: pd.DataFrame  # false where the history can't tell
    level: float
    interval_kind: str


@dataclass(frozen=True, repr=False)
class EffectModel:
    """What `fit` returns."""

    _model: Model
    _schema: Schema
    _terms: Mapping[str, Terms]  # of tested and untested offers alike
    warnings: tuple[str, ...]

    def __repr__(self) -> str:
        return f"EffectModel(offers={self.offers}, control={self.control!r})"

    @property
    def control(self) -> str:
        return self._model.arms[0]

    @property
    def offers(self) -> list[str]:
        """The tested offers, and then any untested amounts."""
        return list(dict.fromkeys([*self._model.arms[1:], *self._terms]))

    @property
    def features(self) -> list[str]:
        return list(self._schema["features"])

    @property
    def interval_kind(self) -> str:
        return self._model.interval_kind

    def effects(
        self,
        customers: pd.DataFrame,
        level: float = 0.95,
        *,
        amounts: Mapping[Any, float] | None = None,
        traits: Mapping[Any, Mapping[str, Any]] | None = None,
        customers_date: date | str | None = None,
    ) -> Effects:
        """What each offer does to each customer. `amounts` adds untested ones inside a ladder."""
        check_level(level)
        arms, added = self._model.arms, _terms(self._model.arms, amounts, traits)
        if changed := [arm for arm in arms if arm in added and added[arm] != self._terms.get(arm)]:
            raise InputError(
                f"amounts: {changed[0]!r} was tested on other terms. Give these a new label."
            )
        untested = _untested(arms, {**self._terms, **added})
        features = features_from_frame(customers, self._schema, customers_date)
        warn(features.attrs.get("warnings", ()))
        tested = self._model.predict(features)
        parts = [
            tested,
            *(ladder.at_amount(tested, arms, self._terms, t) for t in untested.values()),
        ]
        responses = [response for p in parts if (response := p.conversion or p.revenue)]

        def table(columns: list[np.ndarray], dtype: type = float) -> pd.DataFrame:
            offers = pd.Index([*arms[1:], *untested], name="offer")
            return pd.DataFrame(np.hstack(columns), customers.index, offers, dtype)

        ends = [interval(response, tested.conversion is not None, level) for response in responses]
        return Effects(
            effect=table([response.effect for response in responses]),
            lower=table([lower for lower, _ in ends]),
            upper=table([upper for _, upper in ends]),
            baseline=pd.Series(responses[0].baseline, customers.index, float, "baseline"),
            supported=table([part.supported for part in parts], bool),
            level=level,
            interval_kind=self.interval_kind,
        )

    def save(self, path: str | Path) -> None:
        """Write the model as JSON, whole or not at all. `liftplan.load` reads it back."""
        if (state := self._model.state()) is None:
            raise InputError(
                "Only the learner 'auto' can be saved, because the others would need pickle, which "
                "runs code when it is loaded. Fit again with learner='auto'."
            )
        stored = {
            "liftplan_model": _FORMAT,
            "schema": self._schema,
            "terms": {label: asdict(terms) for label, terms in self._terms.items()},
            "warnings": self.warnings,
            "state": state,
        }
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=Path(path).parent) as folder:
            draft = Path(folder) / "model.json"
            draft.write_text(json.dumps(stored), encoding="utf-8")
            draft.replace(path)


def fit(
    history: pd.DataFrame,
    treatment: str,
    control: Hashable,
    outcome: str,
    features: Sequence[str],
    *,
    learner: Any = "auto",
    seed: int = 0,
    amounts: Mapping[Any, float] | None = None,
    traits: Mapping[Any, Mapping[str, Any]] | None = None,
    **data: Any,
) -> EffectModel:
    """Learn what each offer does to each customer, from a past campaign.

    A yes/no `outcome` is a conversion, and any other numeric column an amount. `amounts` gives
    each coupon's size by its label, so that they share strength, and `traits` any other dimensions,
    such as `{"five_by_text": {"channel": "text"}}`. `learner` is a name in `liftplan.LEARNERS`, a
    `liftplan.MetaLearner`, a scikit-learn model or an econml estimator.

    Other keywords are the keys of a spec's [data] table: `cluster`, `propensity`, `weight`,
    `adjust_for`, `categorical`, `missing`, `converted_when`, `drop_incomplete` and so on.
    """
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise InputError(f"seed must be a whole number, 0 or more, not {seed!r}.")
    trial, schema = read_trial(
        history, treatment=treatment, control=control, outcome=outcome, features=features, **data
    )
    terms = _terms(trial.arms, amounts, traits)
    untested = _untested(trial.arms, terms)
    trial = replace(trial, terms={arm: terms[arm] for arm in trial.arms if arm in terms})
    try:
        model, notes = fitting.fit_with_warnings(trial, learner, int(seed))
    except LearningError as error:
        raise InputError(str(error)) from error
    found = [*schema["warnings"], *notes]
    if untested and (plain := [arm for arm in trial.arms[1:] if arm not in terms]):
        found.append(
            f"amounts: the history has no arm {next(iter(untested))!r}, so it is scored as an "
            f"untested amount. If you meant one of {plain}, spell it as the history does."
        )
    warn(found)
    return EffectModel(model, schema, terms, tuple(found))


def load(path: str | Path) -> EffectModel:
    """Read a model that `EffectModel.save` wrote."""
    try:
        stored = json.loads(Path(path).read_bytes())
        if (version := stored["liftplan_model"]) == _FORMAT:
            terms = {label: Terms(**fields) for label, fields in stored["terms"].items()}
            model = fitting.restore(stored["state"])
            return EffectModel(model, stored["schema"], terms, tuple(stored["warnings"]))
    except OSError as error:
        raise InputError(f"{path} can't be read: {error.strerror}.") from error
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(
            f"{path} is damaged, or is not a model that this liftplan saved. Fit and save it again."
        ) from error
    raise InputError(
        f"{path} is a model in format {version}, and this liftplan reads format {_FORMAT}. "
        "Load it with the version that saved it, or fit again."
    )


def _terms(
    arms: Sequence[str],
    amounts: Mapping[Any, float] | None,
    traits: Mapping[Any, Mapping[str, Any]] | None,
) -> dict[str, Terms]:
    """By label, spelled as the history spells it."""
    if not all(given is None or hasattr(given, "items") for given in (amounts, traits)):
        raise InputError("amounts and traits go by the offer's label, as in amounts={'five': 5}.")
    terms: dict[str, Terms] = {}
    for key, amount in () if amounts is None else amounts.items():
        label = arm_label(key, arms) or str(key)
        if not (isinstance(amount, Real) and isfinite(amount)):
            raise InputError(f"amounts: {label!r} must be a number, not {amount!r}.")
        if label != arms[0]:
            terms[label] = Terms(float(amount))
    for key, own in () if traits is None else traits.items():
        label = arm_label(key, arms) or str(key)
        if label not in terms and label not in arms[1:]:
            raise InputError(f"traits: {label!r} is not among the offers, {list(arms[1:])}.")
        if not isinstance(own, Mapping):
            raise InputError(f"traits: {label!r} must be like {{'channel': 'text'}}, not {own!r}.")
        spelled = {str(name): str(value) for name, value in own.items()}
        terms[label] = replace(terms.get(label, Terms()), traits=spelled)
    return terms


def _untested(arms: Sequence[str], terms: Mapping[str, Terms]) -> dict[str, Terms]:
    """The offers that the history lacks. One outside its ladder is refused."""
    untested = {label: own for label, own in terms.items() if label not in arms}
    for label, own in untested.items():
        try:
            ladder.neighbours(arms, terms, own)
        except LearningError as error:
            raise InputError(
                f"amounts: {label!r} is not among the history's offers, {list(arms[1:])}. {error}"
            ) from None
    return untested
