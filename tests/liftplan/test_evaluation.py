import numpy as np
import pandas as pd
import pytest

from liftplan.evaluation import average_effects, balance, baseline_calibration, calibration, ranking
from liftplan.fitting import fit
from scenarios.campaign.errors import InputError
from scenarios.simulate.draw import simulate

SIMULATION = simulate("steps", customers=1)
HISTORY, LEVELS = SIMULATION.history, SIMULATION.history_truth.conversion
EFFECTS = pd.DataFrame(LEVELS[:, 1:] - LEVELS[:, :1], columns=["win_back", "app_reward"])
COLUMNS = {"control": "none", "outcome": "bought"}


def test_scores_follow_their_labels_and_their_index():
    whole = ranking(HISTORY, EFFECTS, **COLUMNS).areas.query("offer == 'win_back'")
    shuffled = {"Win_Back": EFFECTS["win_back"].sample(frac=1, random_state=0)}
    pd.testing.assert_frame_equal(
        ranking(HISTORY, shuffled, **COLUMNS).areas, whole.reset_index(drop=True)
    )
    assert whole.set_index("measure").loc["qini_coefficient", "lower"] > 0


def test_the_roi_of_everyone_is_the_trials_own():
    curves = ranking(HISTORY, "discount_share", value=20, cost=0.5, **COLUMNS).curves
    rates = HISTORY.groupby("offer")["bought"].mean()
    everyone = curves.query("share == 1").set_index("offer")["roi"]
    assert everyone.to_dict() == pytest.approx(
        ((rates - rates["none"]) * 40 - 1)[everyone.index].to_dict()
    )


def test_true_predictions_are_calibrated():
    fitted = pd.DataFrame(LEVELS, columns=SIMULATION.trial.arms)
    summaries = pd.concat(
        [
            calibration(HISTORY, EFFECTS, fitted=fitted, **COLUMNS).summary,
            baseline_calibration(HISTORY, LEVELS[:, 0], **COLUMNS).summary,
        ]
    )
    assert (summaries["ece"] < 2 * summaries["ece_by_chance"]).all()
    assert summaries["slope"].between(0.7, 1.3).all()


@pytest.mark.parametrize(
    ("score", "message"),
    [
        ("age", "missing or not a number"),
        ("uplift", "no column 'uplift'"),
        (EFFECTS.to_numpy(), "a column for each label"),
        (EFFECTS[:10], "another index"),
        ({"winback": "discount_share"}, "win_back"),
    ],
)
def test_scores_that_do_not_fit_the_history_are_refused(score, message):
    with pytest.raises(InputError, match=message):
        ranking(HISTORY, score, **COLUMNS)


def test_any_offer_can_be_set_against_another():
    table = average_effects(HISTORY, against="app_reward", **COLUMNS).query("offer == 'win_back'")
    rates = HISTORY.groupby("offer")["bought"].mean()
    np.testing.assert_allclose(table["estimate"], rates["win_back"] - rates["app_reward"])


def test_the_confounded_hillstrom_copy_recovers_the_whole_trials_effect(shared_data):
    trial = pd.read_csv(shared_data / "hillstrom.csv").query("segment != 'Womens E-Mail'")
    high, treated = (
        (trial["history"] > 300) & (trial["recency"] < 6),
        trial["segment"] != "No E-Mail",
    )
    kept = np.where(treated, np.where(high, 1, 0.25), np.where(high, 0.5, 1))
    confounded = trial[np.random.RandomState(1).random_sample(len(trial)) < kept]
    columns = {
        "treatment": "segment",
        "control": "No E-Mail",
        "outcome": "spend",
        "features": ["recency", "history", "mens", "womens", "zip_code", "newbie", "channel"],
    }
    found = average_effects(confounded, **columns).set_index("method")
    assert found.loc["difference_in_means", "estimate"] == pytest.approx(0.9888, abs=1e-4)
    assert found.loc["doubly_robust", "lower"] < 0.7698 < found.loc["doubly_robust", "upper"]
    narrow = average_effects(confounded, **columns | {"features": ["recency", "history"]})
    assert narrow.set_index("method").loc["regression", "estimate"] == pytest.approx(
        0.7192, abs=1e-4
    )
    gaps = balance(confounded, **columns).features[["difference", "adjusted_difference"]].abs()
    assert gaps["adjusted_difference"].max() < 0.1 < gaps["difference"].max()


def test_the_charity_trial_gives_its_own_rates(shared_data):
    donors = pd.read_csv(shared_data / "charity_match.csv.gz")
    features = donors.columns[~donors.columns.str.match("treat|out_|stateresponse|match_ratio")]
    model = fit(
        donors,
        treatment="match_ratio",
        control=0,
        outcome="out_gavedum",
        features=features,
        missing=[-999],
        amounts={1: 1, 2: 2, 3: 3},
    )
    found = model.effects(donors).effect.mean().sort_index()
    assert found.tolist() == pytest.approx([0.0028, 0.0047, 0.0048], abs=0.002)


def test_the_bonus_trial_runs_with_its_lack_of_overlap_reported(shared_data):
    claimants = pd.read_csv(shared_data / "penn_bonus.csv")
    features = ["female", "black", "dep", "agelt35", "agegt54", *(f"q{n}" for n in range(1, 7))]
    columns = {"treatment": "tg", "control": 0, "outcome": "inuidur1", "features": features}
    with pytest.warns(UserWarning) as caught:
        supported = fit(claimants, **columns).effects(claimants).supported
        overlap = average_effects(claimants, **columns).groupby("offer")["overlap"].first()
    assert sum("Lack of overlap" in str(w.message) and "'6'" in str(w.message) for w in caught) == 2
    late = (claimants["q5"] + claimants["q6"]) > 0
    assert supported.loc[late, "6"].mean() < 0.1 < 0.9 < supported.loc[~late, "6"].mean()
    assert overlap["6"] == pytest.approx(1 - late.mean(), abs=0.05)


def test_propensities_may_be_given_as_values_or_as_columns():
    biased = simulate("biased", rows=3000, customers=1)
    by_arm = pd.DataFrame(biased.propensity, columns=biased.trial.arms)
    own = biased.propensity[np.arange(3000), biased.trial.arm]
    named, *others = (
        average_effects(biased.history.assign(chance=own), propensity=given, **COLUMNS)
        .set_index("method")
        .loc["ipw", "estimate"]
        for given in ("chance", own, by_arm.iloc[::-1, ::-1])
    )
    for other in others:
        np.testing.assert_allclose(other, named)


def test_an_arm_that_is_one_cluster_is_refused_by_name():
    shop = HISTORY["customer_id"].where(HISTORY["offer"] != "win_back", "one")
    with pytest.raises(InputError, match="'win_back' has 1 cluster"):
        average_effects(HISTORY, cluster=shop, **COLUMNS)


def test_no_method_is_sure_of_a_tiny_arm_with_no_buyers():
    history = pd.concat([HISTORY, HISTORY[:6].assign(offer="tiny", bought=0)])
    found = average_effects(history, **COLUMNS).query("offer == 'tiny'")
    assert (found["upper"] > 0).all()
