import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyRegressor

import liftplan
from liftplan.cli import main
from scenarios.simulate.draw import simulate

SPEC = """
[data]
history = "history.csv"
control = "none"
conversion = "bought"
features = ["months_as_customer", "visits_last_month", "orders_last_year", "days_since_order"]

[offers.{offer}]
send_cost = 1

[plan]
budget = {budget}
"""


def write_campaign(folder, kind, rows):
    simulation = simulate(kind, rows=rows, customers=1)
    history = simulation.history.assign(visits_last_month=lambda h: h.get("visits_last_month", 1))
    history.to_csv(folder / "history.csv", index=False)
    spec = SPEC.format(offer=simulation.trial.arms[1], budget=rows // 4)
    (folder / "campaign.toml").write_text(spec)
    return folder / "campaign.toml"


@pytest.fixture(scope="module")
def campaign(tmp_path_factory):
    return write_campaign(tmp_path_factory.mktemp("dogs"), "sleeping_dogs", 12_000)


def test_learners_blind_to_sleeping_dogs_lose_clearly(campaign):
    board = liftplan.compare(campaign, ["response", DummyRegressor(), "auto"])
    table = board.table.set_index("learner")
    assert table.index[0] == "auto"
    assert len(table) == 3
    assert (table["value_change_upper"][1:] < 0).all()
    assert (table["r_loss_change_lower"][1:] > 0).all()
    assert "Plans worse than auto's" in board.verdict
    run = liftplan.run(campaign).summary["expected"]["conversions"]["estimate"]
    assert table.loc["auto", "value"] == pytest.approx(run, rel=0.01)


def test_the_command_says_so_when_the_data_cannot_tell_learners_apart(tmp_path, capsys):
    campaign = write_campaign(tmp_path, "constant", 3000)
    with pytest.raises(SystemExit, match="0"):
        main(["compare", str(campaign), "--learners", "response", "--out", str(tmp_path / "b.csv")])
    assert "The data can't tell auto apart from response" in capsys.readouterr().out
    assert set(pd.read_csv(tmp_path / "b.csv")["learner"]) == {"auto", "response"}


def test_unrecorded_buyers_leave_auc_alone_and_spoil_calibration(tmp_path, capsys):
    campaign, out = write_campaign(tmp_path, "constant", 4000), tmp_path / "noise.csv"
    with pytest.raises(SystemExit, match="0"):
        main(["noise", str(campaign), "--rates", "0.5", "--repeats", "2", "--out", str(out)])
    assert "hidden 50%" in capsys.readouterr().out
    table = pd.read_csv(out, index_col="noise")
    assert list(table.index) == ["none", "look_alike", "hidden", "random"]
    clean, hidden = table.loc["none"], table.loc["hidden"]
    np.testing.assert_allclose(table["auc"], clean["auc"], atol=0.03)
    assert hidden["baseline_ece"] > 2 * clean["baseline_ece"]
    assert hidden["planned"] < 0.8 * clean["planned"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["compare", "--learners", "t,causal_forrest"], "Did you mean 'causal_forest'"),
        (["compare", "--out", "board.txt"], ".csv"),
        (["noise", "--rates", "10,30"], "between 0 and 1"),
        (["noise", "--rates", "10%"], "as in 0.1,0.3"),
        (["noise", "--repeats", "1"], "at least 2"),
    ],
)
def test_bad_options_are_refused_before_any_fit(campaign, capsys, arguments, message):
    with pytest.raises(SystemExit, match="2"):
        main([*arguments, str(campaign)])
    said = capsys.readouterr().err
    assert message in said
    assert "Learning" not in said
