"""Runs on disk: what they hold, and that they open again."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import liftplan
from scenarios.campaign.tables import table
from scenarios.simulate.campaigns import spec_of

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def folder(coupons, tmp_path_factory):
    """A run that was written in one place and then moved."""
    place = tmp_path_factory.mktemp("runs")
    liftplan.run(spec_of(coupons, budget=900), place / "first")
    return Path(shutil.move(place / "first", place / "moved"))


def test_the_files_hold_what_python_gives(folder, coupon_run):
    assert json.loads((folder / "summary.json").read_text()) == coupon_run.summary
    assert_frame_equal(pd.read_csv(folder / "targets.csv"), coupon_run.targets)
    effects = pd.read_parquet(folder / "effects.parquet")
    assert_frame_equal(effects, coupon_run.effects)
    assert len(effects) == 4000 * 3 * 2
    assert effects["effect"].between(effects["lower"], effects["upper"]).all()


def test_a_moved_run_opens_whole_and_plans_alike(folder, coupon_run):
    loaded = liftplan.load_run(folder)
    assert loaded.summary == coupon_run.summary
    assert_frame_equal(loaded.targets, coupon_run.targets)
    assert loaded.plan(budget=400).summary == coupon_run.plan(budget=400).summary


def test_a_stored_model_scores_as_the_fitted_one_did(folder, coupons, coupon_run):
    scores = liftplan.load_run(folder).score(coupons.customers)
    effects = coupon_run.effects.query("outcome == 'conversion' and offer == 'six_off'")
    assert scores["effect_six_off"].tolist() == effects["effect"].tolist()
    assert (scores["offer"] == coupon_run.targets["offer"]).mean() > 0.99


def test_a_run_of_a_named_learner_plans_again_but_says_why_it_cannot_score(coupons, tmp_path):
    spec = spec_of(coupons, budget=900) | {"model": {"learner": "response"}}
    spec["data"] |= {"history": coupons.history[:1500], "revenue": None}
    liftplan.run(spec, tmp_path)
    loaded = liftplan.load_run(tmp_path)
    assert loaded.plan(budget=100).summary["planned"]["spend"] <= 100
    with pytest.raises(liftplan.InputError, match="pickle"):
        loaded.score(coupons.customers)


def test_a_list_in_many_parts_gets_the_plan_that_it_gets_in_one(
    coupons, coupon_run, tmp_path, monkeypatch
):
    monkeypatch.setattr(table, "PART_ROWS", 450)
    result = liftplan.run(spec_of(coupons, budget=900), tmp_path)
    assert len(result._study.parts) > 5
    assert_frame_equal(pd.read_csv(tmp_path / "targets.csv"), coupon_run.targets)
    assert result.summary["expected"]["profit"] == pytest.approx(
        coupon_run.summary["expected"]["profit"]
    )


def test_ids_come_out_as_they_went_in_and_never_as_formulas(coupons, tmp_path):
    odd = ["00042", "1" * 23, "a-1", "a_1", "+447700900123", "-5", "=1+1", "<script>"]
    spec = spec_of(coupons, budget=20) | {"output": {"targets": ["xlsx", "per_offer"]}}
    spec["data"]["customers"] = coupons.customers[: len(odd)].assign(customer_id=odd)
    result = liftplan.run(spec, tmp_path)
    assert pd.read_parquet(tmp_path / "targets.parquet")["customer_id"].tolist() == odd
    assert (
        pd.read_excel(tmp_path / "targets.xlsx", engine="calamine", dtype=str)[
            "customer_id"
        ].tolist()
        == odd
    )
    in_csv = pd.read_csv(tmp_path / "targets.csv", dtype=str)["customer_id"]
    assert in_csv.tolist() == [*odd[:6], "'=1+1", "<script>"]
    assert any("apostrophe" in warning for warning in result.summary["warnings"])
    by_offer = sum(len(pd.read_csv(path)) for path in (tmp_path / "by_offer").iterdir())
    assert by_offer == len(odd) - result.summary["offers"]["none"]


def test_a_cluster_gives_the_plan_that_one_machine_does(coupons, coupon_run, tmp_path):
    pytest.importorskip("distributed")
    (customers := tmp_path / "customers").mkdir()
    for number, part in coupons.customers.groupby(coupons.customers.index // 1000):
        part.to_parquet(customers / f"{number}.parquet")
    spec = spec_of(coupons, budget=900)
    spec["data"]["customers"] = customers
    result = liftplan.run(spec, tmp_path / "run", cluster="local")
    assert_frame_equal(pd.read_parquet(tmp_path / "run" / "targets"), coupon_run.targets)
    assert_frame_equal(result.targets, coupon_run.targets)


def test_hillstrom(shared_data, tmp_path):
    shutil.copy(ROOT / "examples" / "hillstrom.toml", tmp_path)
    (tmp_path / "hillstrom.csv").symlink_to(shared_data / "hillstrom.csv")
    result = liftplan.run(tmp_path / "hillstrom.toml")
    summary = result.summary
    assert len(result.targets) == 64_000
    assert 2400 <= summary["planned"]["spend"] <= 2500
    assert summary["solver"]["gap"] <= 1e-4
    assert summary["expected"]["conversions"]["lower"] > 0
    rates = pd.read_csv(shared_data / "hillstrom.csv").groupby("segment")["conversion"].mean()
    means = result.effects.query("outcome == 'conversion'").groupby("offer")["effect"].mean()
    assert (means - (rates[means.index] - rates["No E-Mail"])).abs().max() < 0.001


def test_a_users_own_optimizer_py_is_named(tmp_path):
    (tmp_path / "optimizer.py").touch()
    code = f"import sys; sys.path.insert(1, {str(ROOT)!r}); import liftplan"
    failed = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True
    )
    assert "optimizer.py hides liftplan's own package" in failed.stderr
