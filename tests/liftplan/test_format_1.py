"""A run stored in format 1 opens whole. It is simulated, and only its report was taken out."""

import json
from pathlib import Path

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import liftplan

STORED = Path(__file__).with_name("format-1")
RUN = STORED / "run"


@pytest.fixture(scope="module")
def stored():
    return liftplan.load_run(RUN)


def test_it_gives_back_the_files_that_it_wrote(stored):
    assert stored.summary == json.loads((RUN / "summary.json").read_text("utf-8"))
    assert_frame_equal(stored.targets, pd.read_csv(RUN / "targets.csv"))
    assert_frame_equal(stored.effects, pd.read_parquet(RUN / "effects.parquet"))


def test_its_model_gives_the_effects_that_it_gave_then(stored):
    scores = stored.score(STORED / "customers.csv", customers_date="2026-09-01")
    effects = pd.read_parquet(RUN / "effects.parquet").query("outcome == 'conversion'")
    for offer, then in effects.groupby("offer"):
        for name in ("effect", "lower", "upper"):
            assert scores[f"{name}_{offer}"].tolist() == pytest.approx(
                then[name].tolist(), abs=1e-6
            )


def test_it_plans_again_as_well_as_it_did(stored):
    again = stored.plan().summary
    assert again["planned"]["conversions"] == pytest.approx(
        stored.summary["planned"]["conversions"], rel=1e-3
    )
    assert stored.whatif().set_index("scenario").loc["lean", "planned_spend"] <= 30


def test_it_is_saved_again_with_its_report(stored, tmp_path):
    stored.save(tmp_path)
    assert "Send an offer to" in (tmp_path / "report.html").read_text("utf-8")
    assert liftplan.load_run(tmp_path).targets["offer"].equals(stored.targets["offer"])
