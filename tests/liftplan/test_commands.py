import json
import re
import shutil
import subprocess
import sys

import pandas as pd
import pytest

import liftplan
from liftplan.cli.terminal import parse_setting


@pytest.fixture
def demo(demo_folder, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(demo_folder, tmp_path / "demo"))


def summary_in(folder):
    return liftplan.load_run(folder).summary


def test_the_demo_says_that_it_is_simulated_and_beats_simpler_lists(demo, command):
    code, out, _ = command("demo", ".")
    assert code == 0
    assert "simulated" in out
    truth = out.split("True extra conversions at the same spend")[1]
    plan, random, likeliest = (float(n.replace(",", "")) for n in re.findall(r"-?[\d,.]+", truth))
    assert plan > max(random, likeliest)


def test_the_demo_leaves_a_users_files_alone(tmp_path, command):
    (tmp_path / "history.csv").write_text("mine")
    code, _, error = command("demo", tmp_path)
    assert (code, [path.name for path in tmp_path.iterdir()]) == (2, ["history.csv"])
    assert "history.csv" in error


def test_plan_needs_no_data_and_can_write_over_its_own_run(demo, command, tmp_path):
    for name in ("history.csv", "customers.csv", "campaign.toml"):
        (tmp_path / "demo" / name).unlink()
    assert (
        command("plan", "run", "--scenario", "thin_margin", "--budget", 800, "--out", "run")[0] == 0
    )
    planned = summary_in("run")["planned"]
    assert 799 < planned["spend"] <= 800
    assert planned["profit"] == pytest.approx(0.35 * planned["revenue"] - planned["spend"])
    assert pd.read_csv("run/targets.csv")["expected_spend"].sum() == pytest.approx(planned["spend"])


def test_whatif_and_budget_print_and_write_their_tables(demo, command):
    code, out, _ = command("whatif", "run", "--set", "plan.budget=500,1000", "--out", "tried.csv")
    assert (code, "plan.budget=500" in out) == (0, True)
    assert pd.read_csv("tried.csv")["planned_spend"][1:].round().tolist() == [500, 1000]
    code, out, _ = command("budget", "run", "--at", 500, "--at", 1000, "--out", "curve.parquet")
    assert (code, "most profit" in out) == (0, True)
    assert pd.read_parquet("curve.parquet")["budget"].tolist() == [500, 1000]


def test_score_design_and_readout(demo, command):
    assert command("score", "run", "customers.csv", "--out", "scores.csv")[0] == 0
    assert len(pd.read_csv("scores.csv")) == summary_in("run")["customers"]
    assert command("design", "campaign.toml", "--out", "first")[0] == 0
    assert (pd.read_csv("first/targets.csv")["probability"] > 0).all()
    code, out, _ = command("readout", "run", "history.csv", "--json")
    assert (code, json.loads(out)["actual"]["conversions"]["lower"] > 0) == (0, True)
    assert "Measured" in command("readout", "run", "history.csv")[1]


@pytest.mark.parametrize(
    ("arguments", "code", "cause"),
    [
        ("run missing.toml", 2, "missing.toml"),
        ("run campaign.toml --out history.csv", 2, "is a file"),
        ("plan . --budget 5", 2, "no finished run"),
        ("plan run --budget -5", 2, "plan.budget"),
        ("plan run --scenario nope", 2, "lean"),
        ("plan run --target 1000000", 3, "nearest"),
        ("whatif run --set plan.budget=10,000", 2, "10000"),
        ("score run customers.csv --out customers.csv", 2, "already exists"),
        ("readout run customers.csv", 2, "offer"),
    ],
)
def test_failures_exit_with_their_code_and_cause(demo, command, arguments, code, cause):
    before = summary_in("run")
    found, out, error = command(*arguments.split())
    assert (found, out) == (code, "")
    assert cause in error
    assert summary_in("run") == before


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("k=5000,1e4", [5000, 10_000]),
        ("k = 0.3, none", [0.3, None]),
        ("k=profit,false", ["profit", False]),
        ('k=[{column="a", budget=1}]', [[{"column": "a", "budget": 1}]]),
    ],
)
def test_settings_are_parsed_as_data(text, values):
    assert parse_setting(text) == ("k", values)


def test_help_loads_no_heavy_library():
    code = "import sys, liftplan.cli; print({'numpy', 'pandas', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_every_public_name_exists():
    assert all(getattr(liftplan, name) is not None for name in liftplan.__all__)
