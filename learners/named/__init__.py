"""Well-known learners by name, and users' own estimators, behind the one contract."""

from contextlib import redirect_stderr
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import partial
from importlib import import_module
from inspect import signature
from io import StringIO
from typing import Any

from learners.contract import Learner, LearningError

# Modules are imported on first use, because econml and causalml take seconds to load.
_ON_A_BASE_MODEL = {
    "s": ("meta", "s_learner"),
    "t": ("meta", "t_learner"),
    "x": ("meta", "x_learner"),
    "r": ("residual", "r_learner"),
    "dr": ("residual", "dr_learner"),
    "class_transformation": ("classes", "class_transformation"),
    "four_class": ("classes", "four_class"),
    "response": ("classes", "response"),
}
_FORESTS = {
    "causal_forest": ("forests", "causal_forest"),
    "orthogonal_forest": ("forests", "orthogonal_forest"),
}
_CRITERIA = {"uplift_kl": "KL", "uplift_euclidean": "ED", "uplift_chi": "Chi", "uplift_cts": "CTS"}

LEARNERS = ("auto", *_ON_A_BASE_MODEL, *_FORESTS, *_CRITERIA)


@dataclass(frozen=True)
class MetaLearner:
    """A named learner on your own scikit-learn model, such as `MetaLearner("x", Ridge())`."""

    name: str
    base_model: Any

    def __str__(self) -> str:
        return f"{self.name}({type(self.base_model).__name__})"


@dataclass(frozen=True)
class WithoutBootstrap:
    """A learner whose intervals nobody will read."""

    learner: Any


def lookup(learner: Any) -> Learner:
    """For a name, a `MetaLearner`, an econml estimator or a scikit-learn model (as a T-learner)."""
    if isinstance(learner, str):
        return _by_name(learner)
    if isinstance(learner, WithoutBootstrap):
        whole = lookup(learner.learner)
        return lambda task: whole(replace(task, with_errors=False))
    if isinstance(learner, MetaLearner):
        return _on_base_model(_plain(learner.name), learner.base_model)
    if _has(learner, "fit", "effect"):
        return partial(_load("own", "econml_estimator"), estimator=learner)
    return _on_base_model("t", learner)


def name_of(learner: Any) -> str:
    """What to call a learner in a table."""
    return str(learner) if isinstance(learner, str | MetaLearner) else type(learner).__name__


def _by_name(written: str) -> Learner:
    name = _plain(written)
    if name in _CRITERIA:
        try:
            with redirect_stderr(StringIO()):  # importing causalml logs an irrelevant failure
                return partial(_load("uplift_forests", "uplift_forest"), criterion=_CRITERIA[name])
        except ImportError as error:
            raise LearningError(
                f"The learner {name!r} needs causalml. Install liftplan with its [trees] extra."
            ) from error
    if place := (_ON_A_BASE_MODEL | _FORESTS).get(name):
        return _load(*place)
    hint = "".join(f" Did you mean {close!r}?" for close in get_close_matches(name, LEARNERS, 1))
    raise LearningError(
        f"There is no learner {written!r}.{hint} Choose from {', '.join(LEARNERS)}."
    )


def _on_base_model(name: str, model: Any) -> Learner:
    if name not in _ON_A_BASE_MODEL:
        raise LearningError(
            f"The learner {name!r} takes no base model. These do: {', '.join(_ON_A_BASE_MODEL)}."
        )
    if (
        not _has(model, "fit", "predict", "get_params")
        or "treatment" in signature(model.fit).parameters
    ):
        raise LearningError(
            f"{model!r} is not a learner that liftplan can use. "
            "Pass a learner's name, or an instance of a "
            "scikit-learn model or an econml estimator."
        )
    return partial(_load(*_ON_A_BASE_MODEL[name]), base_model=model)


def _plain(name: str) -> str:
    return name.strip().lower().replace("-", "_").replace(" ", "_").removesuffix("_learner")


def _has(value: Any, *methods: str) -> bool:
    return not isinstance(value, type) and all(hasattr(value, method) for method in methods)


def _load(module: str, function: str) -> Any:
    return getattr(import_module(f"{__name__}.{module}"), function)
