"""Features that give the answer away are named, and honest ones are not."""

import numpy as np
import pandas as pd
import pytest

DISGUISES = {
    "outcome": [
        lambda t: 1 - t["bought"],
        lambda t: t["bought"].map({0: "lost", 1: "won"}),
        lambda t: t["total"] * 1.1,
        lambda t: np.log1p(t["total"]),
        lambda t: t["age"].where(t["bought"] == 1),
        lambda t: t["bought"] + t["spend"] / 1e4,
    ],
    "arm": [
        lambda t: t["offer"].map({"none": 0, "five": 5, "ten": 10}),
        lambda t: t["offer"] == "ten",
        lambda t: t["offer"] + t["region"],
        lambda t: t["spend"] * (t["offer"] != "none"),
    ],
}


@pytest.mark.parametrize(
    ("role", "disguise"), [(role, one) for role, several in DISGUISES.items() for one in several]
)
def test_the_outcome_or_the_arm_in_disguise_is_refused(reader, trial, role, disguise):
    table = trial.assign(sly=disguise(trial))
    message = reader.refusal(reader.history, table, revenue="total", features=["age", "sly"])
    assert f'"sly" gives away the {role}' in message
    assert '"age"' not in message


@pytest.mark.parametrize("name", ["bought", "Offer", "id"])
def test_a_column_with_another_role_is_refused_as_a_feature(reader, trial, name):
    assert f'lists "{name}", which is the' in reader.refusal(
        reader.history, trial, id="id", features=[name]
    )


@pytest.mark.parametrize(
    "disguise", [lambda t: t["id"] + "@example.com", lambda t: t.index + 1, lambda t: 7 * t.index]
)
def test_the_id_in_disguise_is_left_out_by_name(reader, trial, disguise):
    history = reader.history(trial.assign(sly=disguise(trial)), id="id", features=["age", "sly"])
    assert list(history.trial.features) == list(history.schema["features"]) == ["age"]
    assert '"sly"' in history.warnings[0]


def test_a_tenure_that_rises_with_the_id_is_kept(reader, trial):
    history = reader.history(trial.assign(tenure=trial.index // 2), id="id", features=["tenure"])
    assert list(history.trial.features) == ["tenure"]


def test_a_rare_outcome_in_disguise_is_found_in_a_long_history(reader):
    draw, rows = np.random.default_rng(0), 200_000
    table = pd.DataFrame({"offer": draw.integers(0, 2, rows), "bought": draw.random(rows) < 2e-4})
    keys = {"control": 0, "features": ["sly"]}
    assert "outcome" in reader.refusal(reader.history, table.assign(sly=table["bought"]), **keys)


@pytest.mark.parametrize("seed", range(20))
def test_strong_predictors_and_gaps_in_overlap_are_no_leaks(reader, seed):
    draw = np.random.default_rng(seed)
    rows = int(draw.choice([20, 100, 3000]))
    score, vip = draw.normal(size=rows), draw.random(rows) < 0.3
    offer = np.where(
        vip, draw.choice(["none", "five"], rows), draw.choice(["none", "five", "ten"], rows)
    )
    table = pd.DataFrame(
        {"score": score, "vip": vip, "offer": offer, "cents": draw.integers(0, 10**6, rows)}
    )
    table["bought"] = score + 0.3 * draw.normal(size=rows) > 0
    table["total"] = 100 + 10 * score + draw.normal(size=rows)
    names = ["score", "vip", "cents"]
    assert list(reader.history(table, revenue="total", features=names).trial.features) == names


def test_an_unused_column_that_predicts_the_arm_is_named(reader):
    draw, rows = np.random.default_rng(0), 5000
    peak = draw.random(rows) < 0.5
    table = pd.DataFrame({f"noise{n}": draw.integers(0, 3 + 20 * n, rows) for n in range(30)})
    table["week"] = np.where(peak, "peak", "quiet")
    table["offer"] = np.where(draw.random(rows) < np.where(peak, 0.2, 0.5), "none", "five")
    table["bought"] = draw.random(rows) < 0.1
    (warning,) = reader.history(reader.file(table)).warnings
    assert 'differ with "week", which' in warning
    adjusted = reader.history(table, adjust_for=["week"])
    assert not adjusted.warnings
    assert list(adjusted.trial.adjust) == ["week"]
