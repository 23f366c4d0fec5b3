"""Arms, outcomes, chances and clusters of a past campaign."""

import numpy as np
import pandas as pd
import pytest

from scenarios.campaign.history import read_results
from scenarios.campaign.tables import bounds


def rows_of(offers, bought=(0, 1, 1), **columns):
    frame = pd.DataFrame({"offer": offers, "bought": np.resize(bought, len(offers)), **columns})
    return frame.to_csv(index=False)


def arms_of(history):
    return [history.trial.arms[code] for code in history.trial.arm]


def test_the_control_is_the_one_named_and_the_rest_go_by_amount(reader):
    history = reader.history(rows_of(["20off", "5off", "none", "10off"]))
    assert history.trial.arms == ("none", "5off", "10off", "20off")
    assert arms_of(history) == ["20off", "5off", "none", "10off"]


def test_an_unknown_control_is_refused_with_the_labels_found(reader):
    message = reader.refusal(reader.history, rows_of(["10off", "20off", "10off"]))
    assert '"10off" (2), "20off" (1)' in message
    assert "data.control" in message


@pytest.mark.parametrize("label", ["None", "NA", "0", "null"])
def test_an_arm_that_looks_missing_stays_a_label(reader, label):
    assert reader.history(rows_of([label, "five"]), control=label).trial.arms == (label, "five")
    assert reader.history(rows_of([label, "x"]), control="x").trial.arms == ("x", label)


def test_spellings_of_an_arm_are_one_and_take_the_specs(reader):
    text = rows_of([" Control", "control", "CONTROL", "5", "5.0", "ten off.", "7.0"])
    offers = {"offers": {"Ten Off": {}, "5": {"amount_off": 5}}}
    history = reader.history(text, offers, control="Control")
    assert arms_of(history) == ["Control"] * 3 + ["5", "5", "Ten Off", "7"]


def test_terms_follow_names_whatever_the_order_of_rows_or_offers(reader, trial):
    offers = {"ten": {"amount_off": 10}, "five": {"amount_off": 5}}
    one = reader.history(trial, {"offers": offers}).trial
    other = reader.history(trial[::-1], {"offers": dict(reversed(offers.items()))}).trial
    assert one.arms == other.arms
    assert one.terms == other.terms
    assert (one.terms["five"].amount, one.terms["ten"].amount) == (5, 10)


def test_an_empty_arm_is_refused_unless_it_is_the_control(reader):
    text = rows_of(["", "five", " ", "five"])
    assert '2 rows (row 2, row 4). If these customers got nothing, set control = ""' in (
        reader.refusal(reader.history, text)
    )
    assert reader.history(text, control="").trial.arm.tolist() == [0, 1, 0, 1]


def test_one_arm_is_refused_with_its_count(reader):
    assert 'one arm only: "none" (3)' in reader.refusal(reader.history, rows_of(["none"] * 3))


@pytest.mark.parametrize("cells", [["No", "yes"], ["FALSE", "TRUE"], ["0.0", "1.0"], [False, True]])
def test_yes_and_no_are_one_and_zero(reader, cells):
    text = rows_of(["none", "five"], cells)
    assert reader.history(text).trial.conversion.tolist() == [0, 1]
    assert reader.history(text, converted_when="no").trial.conversion.tolist() == [1, 0]


def test_other_outcome_labels_need_the_spec_to_choose(reader):
    text = rows_of(["none", "five", "five"], ["left", "stayed", "Stayed "])
    assert "converted_when" in reader.refusal(reader.history, text)
    assert reader.history(text, converted_when="stayed").trial.conversion.tolist() == [0, 1, 1]
    assert '"left"' in reader.refusal(reader.history, text, converted_when="kept")


def test_money_is_refused_as_a_conversion(reader, trial):
    assert "data.revenue" in reader.refusal(reader.history, trial, conversion="total")


def test_missing_outcomes_are_refused_or_dropped_and_counted(reader):
    text = rows_of(["none", "five", "", "five", "ten"], ["0", "1", "1", "", "NA"], x=range(5))
    message = reader.refusal(reader.history, text)
    assert 'column "bought": no value in 2 rows (row 5, row 6 "NA")' in message
    assert 'column "offer": no value in 1 row (row 4)' in message
    history = reader.history(text, drop_incomplete=True, features=["x"])
    assert history.dropped == {"no arm or outcome": 3}
    assert history.trial.arms == ("none", "five")
    assert history.rows.ids.tolist() == ["1", "2"]
    assert history.trial.features["x"].tolist() == [0, 1]


def test_empty_revenue_is_zero_only_where_there_was_no_conversion(reader):
    text = rows_of(["none", "five"], total=["", "9"])
    assert reader.history(text, revenue="total").trial.revenue.tolist() == [0, 9]
    text = rows_of(["none", "five"], total=["0", ""])
    assert "row 3" in reader.refusal(reader.history, text, revenue="total")


def test_revenue_alone_gives_conversions_only_when_mostly_zero(reader, trial):
    sales = reader.history(trial, conversion=None, revenue="total").trial
    np.testing.assert_array_equal(sales.conversion, trial["bought"])
    assert reader.history(trial, conversion=None, revenue="spend").trial.conversion is None


def test_an_amount_that_should_be_low_is_negated(reader, trial):
    weeks = reader.history(trial, conversion=None, revenue="total", lower_is_better=True).trial
    np.testing.assert_array_equal(weeks.revenue, -trial["total"])
    assert weeks.conversion is None


def test_missing_constant_and_empty_features_are_accepted(reader, trial):
    table = trial.assign(age=trial["age"].mask(trial.index % 3 == 0), same="a", nothing=np.nan)
    names = ["age", "same", "nothing"]
    parts, _ = reader.customers(
        reader.file(table), reader.file(table.assign(nothing="b")), features=names
    )
    assert parts[0].features.isna().sum().tolist() == [100, 0, 300]


@pytest.mark.parametrize(
    ("chances", "cause"),
    [
        ([0.5, 0, 0], "a chance of 0 in 2 rows (row 3"),
        ([1, 1, 1], "a chance of 1 in 3 rows (row 2"),
        ([0.5, 50, None], "no chance between 0 and 1 in 2 rows"),
    ],
)
def test_impossible_propensities_are_refused(reader, chances, cause):
    text = rows_of(["none", "five", "five"], p=chances)
    assert f'column "p": {cause}' in reader.refusal(reader.history, text, propensity="p")


def test_a_propensity_table_follows_the_arms_names(reader, trial):
    table = trial.assign(a=0.2, b=0.3, c=0.5)
    for named in ({"TEN": "a", "five": "b"}, {"ten": "a", "none": "c", "five": "b"}):
        chances = reader.history(table, propensity=named).trial.propensity
        np.testing.assert_allclose(chances, np.tile([0.5, 0.3, 0.2], (300, 1)))
    assert '"ten"' in reader.refusal(reader.history, table, propensity={"five": "b"})
    named = {"none": "c", "five": "c", "ten": "c"}
    assert "add up" in reader.refusal(reader.history, table, propensity=named)


def test_rows_that_share_an_id_or_a_cluster_are_one_cluster(reader):
    text = rows_of(["none", "five"] * 3, id=list("aabcde"), home=list("xyyzzw"))

    def groups(**keys):
        return pd.factorize(reader.history(text, **keys).trial.cluster)[0].tolist()

    assert groups(id="id") == [0, 0, 1, 2, 3, 4]
    assert groups(cluster="home") == [0, 1, 1, 2, 2, 3]
    assert groups(id="id", cluster="home") == [0, 0, 0, 1, 1, 2]
    assert reader.history(text).trial.cluster is None


def test_files_are_pooled_with_their_campaign_and_their_own_dates(reader):
    spring = "offer,bought,kind,seen\nnone,0,Web,2024-03-01\nfive,1,Web,2024-02-29\n"
    autumn = "Seen;Kind;Bought;Offer\n30.09.2024;web;ja;FIVE\n20.09.2024;Shop;nein;none\n"
    keys = {"features": ["kind", "seen"], "history_date": ["2024-03-02", "2024-10-01"]}
    history = reader.history([spring, autumn], **keys)
    assert history.trial.adjust["campaign"].tolist() == ["1", "1", "2", "2"]
    assert history.trial.features.to_dict("list") == {
        "kind": ["Web", "Web", "Web", "Shop"],
        "seen": [1, 2, 1, 11],
    }
    assert history.rows.ids.tolist() == ["1", "2", "3", "4"]


def test_pooled_files_that_never_share_an_arm_are_refused(reader, trial):
    files = [trial[trial["offer"] == "none"], trial[trial["offer"] != "none"]]
    assert '"campaign" gives away the arm' in reader.refusal(reader.history, files)


def test_every_problem_is_told_at_once(reader, trial):
    table = trial.astype({"age": str, "bought": str})
    table.loc[3, "age"], table.loc[4, "bought"], table.loc[5, "id"] = "old", "maybe", ""
    message = reader.refusal(reader.history, table, id="id", features=["age", "regoin"])
    assert len(message.splitlines()) == 4
    assert all(part in message for part in ('"old"', '"maybe"', '"id"', 'mean "region"'))


def test_a_money_column_with_gaps_is_left_out_of_the_history(reader, trial):
    table = trial.assign(margin=0.3, cost=np.where(trial.index == 0, np.nan, 1))
    sections = {"economics": {"margin": "margin"}, "offers": {"five": {"send_cost": "cost"}}}
    assert list(reader.history(table, sections).rows.numbers) == ["margin"]


def test_results_need_no_features_and_keep_the_runs_arms(reader, trial):
    campaign = reader.campaign(trial, id="id", features=["age"], propensity="logged")
    text = "id,offer,bought,probability\nc1,TEN,1,0.9\nc2,none,0,0.1\n"
    results = read_results(campaign, reader.file(text), ("none", "five", "ten"))
    assert results.trial.arm.tolist() == [2, 0]
    assert results.trial.propensity.tolist() == [0.9, 0.1]
    assert '"TEN"' in reader.refusal(read_results, campaign, reader.file(text), ("none", "five"))


def test_input_past_a_stated_limit_is_refused(reader):
    arms = ["none", *map(str, range(bounds.MAX_OFFERS + 1))]
    assert f"limit is {bounds.MAX_OFFERS}" in reader.refusal(reader.history, rows_of(arms))
    assert len(reader.history(rows_of(arms[:-1])).trial.arms) == bounds.MAX_OFFERS + 1
    names = [f"x{number}" for number in range(bounds.MAX_FEATURES + 1)]
    assert "at most 2,000" in reader.refusal(reader.history, rows_of(arms), features=names)
    labels = [f"kind {number}" for number in range(bounds.MAX_CATEGORIES + 1)]
    assert "limit is 50,000" in reader.refusal(reader.column, labels)
