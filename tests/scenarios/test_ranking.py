from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from learners.contract import Trial
from scenarios.evaluation.calibration import calibrate_baseline, calibrate_effects
from scenarios.evaluation.evidence import Evidence, segment_effects
from scenarios.evaluation.ranking import rank, top_returns
from scenarios.simulate.draw import simulate


def evidence_of(observed, arm, **options):
    trial = Trial(pd.DataFrame(), np.asarray(arm), ("none", "offer"), revenue=observed, **options)
    return Evidence.given(trial, "revenue")


def coin_trial(rows=2000, seed=0, lift=0.3, treated=0.5):
    random = np.random.default_rng(seed)
    score = random.random(rows)
    arm = (random.random(rows) < treated).astype(int)
    bought = (random.random(rows) < 0.4 + lift * arm * score).astype(float)
    return score[:, None], arm, bought


def areas(ranking):
    return ranking.areas.set_index("measure")["estimate"]


def test_curves_and_areas_agree_with_causalml():
    metrics = pytest.importorskip("causalml.metrics")
    score, arm, bought = coin_trial(treated=0.7)
    theirs = pd.DataFrame({"y": bought, "w": arm, "model": score[:, 0]})
    ours = rank(evidence_of(bought, arm), score)
    for column, curve in (
        ("uplift", metrics.get_cumlift),
        ("gain", metrics.get_cumgain),
        ("qini", metrics.get_qini),
    ):
        np.testing.assert_allclose(ours.curves[column], curve(theirs)["model"][20::20], atol=1e-9)
    auuc = metrics.auuc_score(theirs, normalize=False)["model"]
    qini = metrics.qini_score(theirs, normalize=False)["model"]
    assert areas(ours)["auuc"] == pytest.approx(auuc, rel=0.003)
    assert areas(ours)["qini_coefficient"] == pytest.approx(qini, rel=0.01)


def test_the_perfect_order_has_a_normalized_qini_of_one():
    _, arm, bought = coin_trial(rows=20_000)
    perfect = bought * (2 * arm - 1)
    found = areas(rank(evidence_of(bought, arm), perfect[:, None]))
    assert found["normalized_qini"] == pytest.approx(1, abs=0.05)


def test_tied_scores_give_the_same_tables_in_any_row_order():
    score, arm, bought = coin_trial()
    score = score.round(0)
    order = np.argsort(bought * (2 * arm - 1))
    first = rank(evidence_of(bought, arm), score)
    second = rank(evidence_of(bought[order], arm[order]), score[order])
    for table in ("deciles", "curves", "areas"):
        pd.testing.assert_frame_equal(getattr(first, table), getattr(second, table))


def test_one_score_for_everyone_is_random_targeting():
    _, arm, bought = coin_trial()
    ranking = rank(evidence_of(bought, arm), np.ones((len(arm), 1)))
    np.testing.assert_allclose(ranking.curves["qini"], ranking.curves["random_qini"])
    assert areas(ranking)["auuc_over_random"] == pytest.approx(0, abs=1e-9)


def test_a_harmful_offer_keeps_its_sign():
    score, arm, bought = coin_trial(lift=-0.35)
    ranking = rank(evidence_of(bought, arm), -score)
    assert (ranking.curves.iloc[-1][["gain_upper", "qini_upper", "adjusted_qini_upper"]] < 0).all()
    assert areas(ranking)["auuc"] < 0 < areas(ranking)["qini_coefficient"]


def test_qini_on_revenue_is_in_money_and_never_normalized():
    score, arm, bought = coin_trial()
    counted, money = (areas(rank(evidence_of(y, arm), score)) for y in (bought, 60 * bought))
    assert money["qini_coefficient"] == pytest.approx(60 * counted["qini_coefficient"])
    assert "normalized_qini" not in money


def test_a_decile_with_no_control_is_marked_and_leaves_the_totals_whole():
    score, arm, bought = coin_trial()
    arm[score[:, 0] > 0.85] = 1
    evidence = evidence_of(bought, arm)
    ranking = rank(evidence, score)
    assert ranking.deciles["measured"].tolist() == [False] + [True] * 9
    assert ranking.areas.notna().all(axis=None)
    assert calibrate_effects(evidence, score).summary.notna().all(axis=None)


def test_a_group_with_no_buyers_has_no_narrow_interval():
    score, arm, bought = coin_trial(rows=400)
    bought[score[:, 0] > 0.8] = 0
    best = rank(evidence_of(bought, arm), score).deciles.iloc[0]
    assert best["uplift"] == pytest.approx(0, abs=1e-12)
    assert best["uplift_upper"] > 0.1


def test_a_segment_that_is_one_cluster_has_no_interval():
    _, arm, bought = coin_trial(rows=200)
    cluster = np.maximum(np.arange(200) - 19, 0)
    found = segment_effects(evidence_of(bought, arm, cluster=cluster), np.sign(cluster), 1)
    assert found["effect_lower"].isna().tolist() == [True, False]


def test_rows_repeated_within_a_cluster_leave_the_bands_as_they_were():
    score, arm, bought = coin_trial()
    again = np.repeat(np.arange(len(arm)), 5)
    once = rank(evidence_of(bought, arm), score).curves.filter(like="uplift")
    repeated = rank(evidence_of(bought[again], arm[again], cluster=again), score[again])
    pd.testing.assert_frame_equal(once, repeated.curves.filter(like="uplift"))


def test_a_weight_counts_like_repeated_rows():
    score, arm, bought = coin_trial(rows=500)
    times = np.random.default_rng(1).integers(0, 4, 500)
    again = np.repeat(np.arange(500), times)
    weighted = rank(evidence_of(bought, arm, weight=times.astype(float)), score)
    repeated = rank(evidence_of(bought[again], arm[again]), score[again])
    pd.testing.assert_series_equal(areas(weighted), areas(repeated))


def test_bands_cover_the_truth_in_95_percent_of_trials():
    held = []
    for seed in range(300):
        score, arm, bought = coin_trial(rows=1000, seed=seed, treated=0.8)
        ranking = rank(evidence_of(bought, arm), score, points=10)
        gains = np.sort(0.3 * score[:, 0])[::-1].cumsum()[99::100]
        area = np.trapezoid([0, *gains], dx=0.1) - gains[-1] / 2
        point, over_random = ranking.curves.iloc[2], ranking.areas.iloc[1]
        held.append(
            [
                point["gain_lower"] < gains[2] < point["gain_upper"],
                over_random["lower"] < area < over_random["upper"],
            ]
        )
    assert np.mean(held, axis=0) == pytest.approx(0.95, abs=0.03)


def test_deciles_of_a_confounded_history_are_adjusted():
    simulation = simulate("noise", rows=60_000, customers=1, biased=True)
    score = simulation.trial.features[["birth_month", "birth_month"]].to_numpy()
    plain = Evidence.given(simulation.trial, "conversion")
    adjusted = Evidence.given(simulation.trial, "conversion", simulation.propensity)
    assert rank(plain, score).deciles["uplift"].mean() > 0.04
    assert abs(rank(adjusted, score).deciles["uplift"].mean()) < 0.008
    only_fitted = replace(plain, fitted=simulation.history_truth.conversion)
    assert abs(rank(only_fitted, score).deciles["uplift"].mean()) < 0.008


def test_returns_of_the_top_are_those_of_its_rows():
    score, arm, bought = coin_trial()
    profit, spend = 10 * score[:, 0] - 2, 1 + bought
    found = top_returns(evidence_of(bought, arm), score[:, 0], profit, spend, [0.25]).iloc[0]
    top = np.argsort(-score[:, 0])[:500]
    assert found["roi"] == pytest.approx(profit[top].sum() / spend[top].sum())
    assert found["roi_lower"] < found["roi"] < found["roi_upper"]


def test_calibration_tells_true_predictions_from_doubled_ones():
    simulation = simulate("sleeping_dogs", rows=60_000, customers=1)
    levels = simulation.history_truth.conversion
    evidence, effects = Evidence.given(simulation.trial, "conversion"), np.diff(levels)
    true, doubled = (calibrate_effects(evidence, effects * k).summary.iloc[0] for k in (1, 2))
    assert true["ece"] < 2 * true["ece_by_chance"]
    assert true["slope_lower"] < 1 < true["slope_upper"]
    assert doubled["slope_lower"] < 0.5 < doubled["slope_upper"]
    assert doubled["ece"] == pytest.approx(np.abs(effects).mean(), abs=0.01)
    shifted = calibrate_baseline(evidence, levels[:, 0] - 0.1).summary.iloc[0]
    assert shifted["ece"] == pytest.approx(0.1, abs=0.01)
