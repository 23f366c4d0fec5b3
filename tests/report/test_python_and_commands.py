"""The report's content in Python, in a notebook and in the terminal."""

from html import escape

import numpy as np
import pytest
from plotly.graph_objects import Figure

import liftplan


def test_charts_are_plotly_figures_of_the_tables(coupon_run):
    explanation = coupon_run.explanation
    figures = explanation.figures
    assert len(figures) == 15 and all(isinstance(figure, Figure) for figure in figures.values())
    np.testing.assert_allclose(figures["frontier"].data[1].y, explanation.frontier["conversions"])
    np.testing.assert_allclose(figures["kinds"].data[0].x, explanation.kinds["customers"])
    drawn = explanation.effect_map_figure("age", "region").data[0].z
    np.testing.assert_allclose(
        np.array(drawn, float), 100 * explanation.effect_map("age", "region")
    )


def test_the_ranking_has_every_tested_offer_and_the_return_on_its_top(coupon_run, coupons):
    curves = coupon_run.plan({"offers.ten_off.available": False}).explanation.ranking.curves
    assert set(curves["offer"]) == set(coupons.amounts)
    assert set(curves["offer"][curves["roi"].isna()]) == {"ten_off"}
    curve = curves[curves["offer"] == "six_off"].set_index("share")
    buyers = coupons.history.query("offer == 'six_off'")["bought"].mean()
    assert curve["spend"][1] == pytest.approx(6000 * (0.05 + 6 * buyers), rel=0.1)
    assert curve["roi"][0.25] == pytest.approx(curve["profit"][0.25] / curve["spend"][0.25])
    assert curve["roi_upper"][0.25] > curve["roi"][0.25] > curve["roi"][1]


def test_a_notebook_shows_the_decision_with_labels_as_text(awkward_run, labels):
    shown = awkward_run._repr_html_()
    assert f"{awkward_run.summary['expected']['spend']['estimate']:,.0f}" in shown
    assert escape(labels.offers[0]) in shown and labels.offers[0] not in shown


@pytest.mark.parametrize(
    ("ask", "words"),
    [
        (lambda e: e.customer("nobody"), "No customer has the id"),
        (lambda e: e.effect_map("age", "height"), '"height" is not a feature'),
        (lambda e: e.effect_map("age", "tier", "free"), '"free" is not an offer'),
        (lambda e: e.with_rules(13), "1 to 12 rules"),
    ],
)
def test_bad_questions_are_refused(coupon_run, ask, words):
    with pytest.raises(liftplan.InputError, match=words):
        ask(coupon_run.explanation)


def test_a_stored_run_is_explained_as_it_was_reported(awkward_run, command, tmp_path):
    awkward_run.save(tmp_path)
    code, query, _ = command("explain", tmp_path, "--sql")
    assert code == 0 and query == (tmp_path / "rules.sql").read_text(encoding="utf-8")
    assert command("explain", tmp_path)[1].startswith(awkward_run.explanation.describe())
    assert command("explain", tmp_path, "--sql", "--rules", 3)[0] == 2
