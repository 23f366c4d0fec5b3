"""From a file to a spec that passes its check."""

import numpy as np
import pandas as pd
import pytest

from liftplan.cli import main
from scenarios.campaign.spec_file import read_spec


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        with pytest.raises(SystemExit) as ended:
            main([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        return ended.value.code, printed.out + printed.err

    return run


@pytest.fixture
def history():
    draw, rows = np.random.default_rng(0), 2000
    offer = draw.choice(["Holdout", "10% off", 'Say "hi"'], rows)
    bought = draw.random(rows) < 0.2
    return pd.DataFrame(
        {
            "Customer No": [f"{number:05}" for number in range(rows)],
            "email": [f"{number}@example.com" for number in range(rows)],
            "age": np.where(draw.random(rows) < 0.1, -999, draw.integers(18, 80, rows)),
            "income": np.where(draw.random(rows) < 0.1, "unknown", draw.integers(10, 90, rows)),
            "zip_code": draw.choice([10115, 20095, 80331], rows),
            "past_spend": draw.lognormal(4, 1, rows).round(2),
            "mailing": offer,
            "got_one": offer != "Holdout",
            "opened": (offer != "Holdout") & (draw.random(rows) < 0.4),
            "site_seen": bought | (draw.random(rows) < 0.1),
            "items": bought * draw.integers(1, 4, rows),
            "purchased": np.where(bought, "yes", "no"),
            "sales": (bought * draw.lognormal(3, 1, rows)).round(2),
        }
    )


def test_init_finds_the_roles_and_leaves_out_what_gives_them_away(command, history, tmp_path):
    history.to_csv("past.csv", index=False)
    assert command("init", "past.csv")[0] == 0
    campaign = read_spec(tmp_path / "campaign.toml")
    data = campaign.data
    assert (data.id, data.treatment, data.control) == ("Customer No", "mailing", "Holdout")
    assert (data.conversion, data.revenue) == ("purchased", "sales")
    assert data.features == ["age", "income", "zip_code", "past_spend"]
    assert (data.categorical, data.missing) == (["zip_code"], ["unknown", "-999"])
    assert set(campaign.offers) == {"10% off", 'Say "hi"'}
    lines = (tmp_path / "campaign.toml").read_text().splitlines()
    assert all("CHECK" in line for line in lines if line.startswith(("control", "missing")))
    assert command("check", "campaign.toml")[0] == 0


def test_init_takes_what_the_user_knows(command, history, tmp_path):
    history.assign(town="東京").to_csv("past.csv", index=False, encoding="cp932")
    code, printed = command("init", "past.csv")
    assert (code, "--encoding" in printed) == (2, True)
    known = ["--treatment", "got_one", "--control", "false", "--revenue", "items"]
    assert command("init", "past.csv", "--encoding", "cp932", "--out", "a/b.toml", *known)[0] == 0
    data = read_spec(tmp_path / "a" / "b.toml").data
    assert (data.treatment, data.control, data.revenue) == ("got_one", "false", "items")
    assert command("check", "a/b.toml")[0] == 0


def test_init_never_replaces_a_file(command, history, tmp_path):
    history.to_csv("past.csv", index=False)
    (tmp_path / "campaign.toml").write_text("mine")
    assert command("init", "past.csv")[0] == 2
    assert (tmp_path / "campaign.toml").read_text() == "mine"


SPEC = """[data]
history = "past.csv"
customers = "list.csv"
id = "Customer No"
treatment = "mailing"
control = "Holdout"
conversion = "purchased"
features = ["age", "past_spend"]
{}
[offers."10% off"]
{}
"""


def test_check_lists_the_problems_of_every_file(command, history, tmp_path):
    history.assign(purchased=history["purchased"].mask(history.index < 3)).to_csv("past.csv")
    history.iloc[[0, 1, 1]].assign(age=["1", "2", "old"]).to_csv("list.csv")
    (tmp_path / "campaign.toml").write_text(SPEC.format("", ""))
    code, printed = command("check", "campaign.toml")
    assert code == 2
    assert all(
        part in printed for part in ("no value in 3 rows", '"old"', '"00001" in rows 3 and 4')
    )


def test_check_counts_rows_left_out_and_tells_of_offers_and_arms(command, history, tmp_path):
    history.assign(purchased=history["purchased"].mask(history.index < 3)).to_csv("past.csv")
    history[:50].to_csv("list.csv")
    (tmp_path / "campaign.toml").write_text(SPEC.format("drop_incomplete = true", ""))
    code, printed = command("check", "campaign.toml")
    assert code == 0
    assert "History: 1,997 rows; 3 left out (no arm or outcome)" in printed
    assert "Customers: 50" in printed
    assert "not offered" in printed
    (tmp_path / "campaign.toml").write_text(SPEC.format("drop_incomplete = true", "[offers.new]"))
    code, printed = command("check", "campaign.toml")
    assert (code, "offers.new" in printed) == (2, True)


@pytest.mark.parametrize(
    ("name", "roles", "leaks"),
    [
        ("hillstrom.csv", ("segment", "No E-Mail", "conversion", "spend"), ("visit",)),
        (
            "charity_match.csv.gz",
            ("match_ratio", "0", "out_gavedum", "out_amountgive"),
            ("treat", "out_", "stateresponse"),
        ),
        ("penn_bonus.csv", ("tg", "0", None, "inuidur1"), ("inuidur",)),
        ("ihdp.csv.gz", ("treatment", "0", None, "y_factual"), ("y_",)),
    ],
)
def test_the_draft_of_a_real_trial_passes_its_check(
    command, shared_data, tmp_path, name, roles, leaks
):
    assert command("init", shared_data / name)[0] == 0
    data = read_spec(tmp_path / "campaign.toml").data
    assert (data.treatment, data.control, data.conversion, data.revenue) == roles
    assert not [feature for feature in data.features if feature.startswith(leaks)]
    assert command("check", "campaign.toml")[0] == 0
