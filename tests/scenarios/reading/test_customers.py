"""The customer list, read in parts and the way that the history was."""

import pickle

import numpy as np
import pandas as pd
import pytest

from scenarios.campaign.customers import customer_parts
from scenarios.campaign.frames import arm_label, features_from_frame, trial_from_frame
from scenarios.campaign.history import read_history
from scenarios.campaign.tables.table import PART_ROWS

FEATURES = ["age", "spend", "region"]


def test_ids_come_out_as_they_went_in(reader, trial):
    ids = [
        "00042",
        "42",
        "12345678901234567890123",
        "a-1",
        "a_1",
        "A-1",
        "+447700900123",
        "-5",
        "NA",
    ]
    parts, _ = reader.customers(trial, "id\n" + "\n".join(ids), id="id")
    assert parts[0].ids.tolist() == ids


def test_an_id_has_one_hash_in_any_form(reader, trial):
    forms = [
        "id\n7\n12345678901\n",
        pd.DataFrame({"id": [7, 12345678901]}),
        pd.DataFrame({"id": [7.0, 12345678901.0]}),
    ]
    hashes = {tuple(reader.customers(trial, form, id="id")[0][0].id_hash) for form in forms}
    assert len(hashes) == 1


def test_an_id_twice_is_refused_by_name(reader, trial):
    message = reader.refusal(reader.customers, trial, "id\na\nb\n\n a\n", id="id")
    assert '"a" in rows 2 and 5' in message


def test_ids_that_a_spreadsheet_rounded_are_refused(reader, trial):
    assert "as text" in reader.refusal(reader.customers, trial, "id\n1.23457E+22\n", id="id")


def test_column_order_and_extra_columns_make_no_difference(reader, trial):
    (plain,), _ = reader.customers(trial, trial, features=FEATURES)
    shuffled = reader.file(trial[trial.columns[::-1]].assign(note="x"))
    (other,), warnings = reader.customers(trial, shuffled, features=FEATURES)
    pd.testing.assert_frame_equal(plain.features, other.features)
    assert not warnings


def test_a_missing_feature_is_refused_by_name_with_the_other_problems(reader, trial):
    message = reader.refusal(reader.customers, trial, "age,region\nold,North\n", features=FEATURES)
    assert 'no column "spend"' in message
    assert '"old"' in message


def test_a_new_category_is_missing_and_counted(reader, trial):
    text = "id,region\na,north\nb,West\nc,West\nd,\ne,NA\n"
    (rows,), (warning,) = reader.customers(trial, text, features=["region"])
    assert rows.features["region"].cat.codes.tolist() == [1, -1, -1, -1, 0]
    assert (
        '2 rows with a category that the history never had, treated as missing ("West")' in warning
    )


@pytest.mark.parametrize("change", [lambda x: 100 * x, lambda x: x / 100, lambda x: x * np.nan])
def test_a_feature_on_another_scale_is_named(reader, trial, change):
    listed = trial.assign(spend=change(trial["spend"]), age=trial["age"] + 10)
    _, (warning,) = reader.customers(trial, listed, features=FEATURES)
    assert '"spend"' in warning


def test_columns_for_money_and_limits_are_typed_and_kept_ones_untouched(reader, trial):
    sections = {
        "economics": {"margin": "margin"},
        "offers": {"five": {"percent_off": "off", "eligible": "ok"}},
        "plan": {"segments": [{"column": "store", "budget": 5}]},
    }
    text = "margin,off,ok,store,phone\n35%,10%,Yes,A,007\n0.2,5%,,,+44 1\n"
    (rows,), _ = reader.customers(trial, text, sections, keep=["phone"])
    assert rows.numbers.to_dict("list") == {"margin": [0.35, 0.2], "off": [10, 5]}
    assert rows.flags["ok"].tolist() == [True, False]
    assert rows.labels["store"].tolist() == ["A", ""]
    assert rows.keep["phone"].tolist() == ["007", "+44 1"]
    message = reader.refusal(
        reader.customers, trial, "margin,off,ok,store\n35,,maybe,A\n", sections
    )
    assert all(part in message for part in ("economics.margin", "offers.five.percent_off", "maybe"))


def test_with_no_list_each_of_the_historys_customers_is_planned_for_once(reader, trial):
    later = trial[:100].assign(age=99)
    campaign = reader.campaign([trial, later], id="id", features=FEATURES)
    parts = [load() for load in customer_parts(campaign, read_history(campaign).schema)]
    ages = pd.concat([part.features["age"].set_axis(part.ids) for part in parts])
    assert len(ages) == 300
    assert (ages[later["id"]] == 99).all()


def test_a_list_can_be_read_with_no_history(reader, trial):
    campaign = reader.campaign(None, customers=reader.file(trial), features=FEATURES)
    (load,) = customer_parts(campaign, None)
    assert load().features.dtypes.astype(str).tolist() == ["float64", "float64", "category"]


@pytest.mark.parametrize("form", ["csv", "groups", "one group", "frame"])
def test_a_long_list_comes_in_order_in_parts_that_pickle_small(reader, trial, form):
    count = 2 * PART_ROWS + 1000
    table = source = pd.DataFrame({"age": np.arange(count)})
    if form == "csv":
        # Line breaks in cells start only after the first part has been handed out.
        lines = (
            f'{n},"a\nb"' if n > 1.5 * PART_ROWS else f"{n},a plain note" for n in range(count)
        )
        source = "\n".join(["age,note", *lines, "", "Total,"])
    elif form != "frame":
        source = reader.folder / "list.parquet"
        table.to_parquet(source, row_group_size=60_000 if form == "groups" else count)
    campaign = reader.campaign(trial, customers=reader.source(source), features=["age"])
    pickles = [*map(pickle.dumps, customer_parts(campaign, read_history(campaign).schema))]
    parts = [pickle.loads(pickled)() for pickled in pickles]
    assert max(len(part.ids) for part in parts) <= 1.1 * PART_ROWS
    assert sum(map(len, pickles)) < (20_000 if "group" in form else 20 * count)
    np.testing.assert_array_equal(np.concatenate([p.features["age"] for p in parts]), table["age"])
    np.testing.assert_array_equal(pd.concat([p.ids for p in parts]).astype(int), table["age"] + 1)


def test_a_huge_row_group_is_streamed(reader, trial):
    count, path = 6 * PART_ROWS, reader.folder / "list.parquet"
    pd.DataFrame({"age": np.arange(count)}).to_parquet(path, row_group_size=count)
    parts, _ = reader.customers(trial, path, features=["age"])
    assert [part.ids[0] for part in parts] == [str(n * PART_ROWS + 1) for n in range(6)]
    assert parts[-1].features["age"].iloc[-1] == count - 1


def test_a_frames_outcome_needs_no_flag(trial):
    keys = {"treatment": "offer", "control": "none", "features": FEATURES}
    answers = trial.assign(bought=trial["bought"].map({0: "No", 1: "yes"}))
    conversions, _ = trial_from_frame(answers, outcome="bought", **keys)
    np.testing.assert_array_equal(conversions.conversion, trial["bought"])
    amounts, _ = trial_from_frame(trial, outcome="total", **keys)
    np.testing.assert_array_equal(amounts.revenue, trial["total"])
    assert conversions.revenue is amounts.conversion is None
    with pytest.raises(ValueError, match="converted_when"):
        trial_from_frame(trial, outcome="region", **keys | {"features": ["age"]})


@pytest.mark.parametrize(
    ("arms", "control"),
    [([0, 5], np.int64(0)), ([0.0, 5.0], 0), ([False, True], False), ([None, "5"], None)],
)
def test_a_frames_control_may_be_a_number_a_boolean_or_missing(arms, control):
    frame = pd.DataFrame({0: arms, 1: [0, 1], 2: [1.5, 2.5]})
    trial, _ = trial_from_frame(frame, treatment=0, control=control, outcome=1, features=[2])
    assert trial.arm.tolist() == [0, 1]
    assert arm_label(arms[1], trial.arms) == trial.arms[1]


def test_a_customer_alone_is_typed_as_in_a_batch_under_any_index(trial):
    _, schema = trial_from_frame(
        trial, treatment="offer", control="none", outcome="bought", features=FEATURES
    )
    batch = features_from_frame(trial.set_axis(["same"] * len(trial)), schema)
    for row in (0, 7, 299):
        alone = features_from_frame(trial.iloc[[row]], schema)
        pd.testing.assert_frame_equal(alone, batch.iloc[[row]].reset_index(drop=True))
    assert features_from_frame(trial[:0], schema).dtypes.equals(batch.dtypes)
