"""One cell at a time: numbers, dates and labels as people write them."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from scenarios.campaign.tables.ids import hash_ids

NAN = np.nan
SENT = {"history_date": "2024-03-01"}


@pytest.mark.parametrize(
    ("cells", "separator", "expected"),
    [
        (["1,234.5", "12", "1,234,567"], ",", [1234.5, 12, 1234567]),
        (["1,234", "950", "12,500"], ",", [1234, 950, 12500]),
        (["1.234", "950", "12.500"], ",", [1.234, 950, 12.5]),
        (["1.234,5", "1.234", "0,5"], ";", [1234.5, 1234, 0.5]),
        (["1,234", "12,5", "3"], ",", [1.234, 12.5, 3]),
        (["1.234", "12.5", "3"], ";", [1.234, 12.5, 3]),
        (["1\u00a0234,5", "1\u202f000", "2 000"], ";", [1234.5, 1000, 2000]),
        (["1'234.50", "12,34,567", "3"], ";", [1234.5, 1234567, 3]),
        (["$1,200.00", "-$5", "($7.50)", "$-2"], ",", [1200, -5, -7.5, -2]),
        (["12,50 €", "3 €", "EUR 4"], ";", [12.5, 3, 4]),
        (["¥1,200", "３００円", "\\450", "▲20"], ",", [1200, 300, 450, -20]),
        (["7.1%", "35 %", "0.2"], ",", [0.071, 0.35, 0.2]),
        (["−3", "4-", "+5", " 1e3 "], ",", [-3, -4, 5, 1000]),
        (["1", "", "NA", "NULL", "n/a"], ",", [1, NAN, NAN, NAN, NAN]),
        (["Yes", "no", "TRUE", ""], ",", [1, 0, 1, NAN]),
    ],
)
def test_numbers_are_read_as_they_were_meant(reader, cells, separator, expected):
    np.testing.assert_array_equal(reader.column(cells, separator), expected)


@pytest.mark.parametrize(
    ("cells", "separator", "cause"),
    [
        (["1.234", "950", "12.500"], ";", 'row 2 "1.234".*decimal = ","'),
        (["1,234", "950", "12"], "\t", "decimals or for thousands"),
        (["1.5", "2.5", "3,5"], ";", 'row 4 "3,5"'),
        (["1", "2", "unknown", "4"], ",", 'row 4 "unknown".*`missing`.*`categorical`'),
        ([*map(str, range(12)), *["unknown"] * 20], ",", "text among numbers in 20 rows"),
        (["1", "#DIV/0!", "3"], ",", "#DIV/0!"),
        (["1", "inf", "3"], ",", "infinite"),
        (["$1", "€2", "$3"], ",", "currency"),
        (["35%", "40", "10%"], ",", "percent sign"),
    ],
)
def test_doubtful_numbers_are_refused_with_their_row(reader, cells, separator, cause):
    with pytest.raises(ValueError, match=f'column "x".*{cause}'):
        reader.column(cells, separator)


@pytest.mark.parametrize(("mark", "expected"), [(",", [1234, 5, 12500]), (".", [1.234, 5, 12.5])])
def test_the_declared_decimal_mark_settles_a_doubtful_column(reader, mark, expected):
    assert reader.column(["1.234", "5", "12.500"], ";", decimal=mark) == expected


def test_another_column_settles_the_decimal_mark(reader):
    text = "x;y;offer;bought\n1.234;0,5;none;0\n2.000;1,25;five;1\n"
    assert reader.history(text, features=["x"]).trial.features["x"].tolist() == [1234, 2000]


def test_the_list_is_read_with_the_historys_decimal_mark(reader):
    history = reader.with_column(["1.234,5", "2.000,25", "950"], ";")
    parts, _ = reader.customers(history, "id;x\na;1.500\n", features=["x"], id="id")
    assert parts[0].features["x"].tolist() == [1500]


def test_a_list_saved_another_way_than_the_history_is_read_by_its_own_signs(reader):
    history = reader.with_column(["1.234,5", "2.000,25", "950"], ";")
    parts, _ = reader.customers(history, "id,x\na,1.500\nb,2.25\n", features=["x"])
    assert parts[0].features["x"].tolist() == [1.5, 2.25]
    assert "decimal" in reader.refusal(reader.customers, history, "id,x\na,1.500\n", features=["x"])


def test_missing_codes_hold_for_numbers_words_dates_and_labels(reader):
    codes = {"missing": [-999, "unknown", "9999-12-31"], **SENT}
    np.testing.assert_array_equal(reader.column(["1", "-999.0", "Unknown"], **codes), [1, NAN, NAN])
    np.testing.assert_array_equal(reader.column(["2024-02-29", "9999-12-31"], **codes), [1, NAN])
    assert pd.isna(reader.column(["a", "unknown", "b"], **codes)).tolist() == [False, True, False]


def test_null_words_among_numbers_are_counted_in_a_warning(reader):
    history = reader.history(reader.with_column(["1", "NA", "n/a", "4"]), features=["x"])
    assert 'column "x": 2 rows with a word such as NA' in history.warnings[0]


def test_codes_that_look_like_numbers_can_be_categories(reader):
    assert reader.column(["01", "2", "3+", "2.0"], categorical=["x"]) == ["01", "2", "3+", "2"]


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-02-01", "2024-01-31"],
        ["2024/2/1", "2024/1/31 14:30"],
        ["2024-02-01T23:59:00+09:00", "2024-01-31 00:00:00"],
        ["01/02/2024", "31/01/2024"],
        ["2/1/2024", "1/31/2024 9:05 PM"],
        ["2/1/24", "1/31/24"],
        ["01.02.2024", "31.01.2024"],
        ["1 Feb 2024", "31-Jan-24"],
        ["February 1, 2024", "Wed, Jan 31st 2024"],
        ["2024年2月1日", "２０２４年１月３１日"],
        ["20240201", "20240131"],
    ],
)
def test_dates_become_days_before_the_campaign(reader, cells):
    np.testing.assert_array_equal(reader.column([*cells, ""], **SENT), [29, 30, NAN])


def test_a_spreadsheets_day_numbers_are_dates_when_named_or_declared(reader):
    assert reader.column(["45323", "45322.5"], dates=["x"], **SENT) == [29, 30]
    text = "signup_date,offer,bought\n45323,none,0\n45322,five,1\n"
    features = reader.history(text, features=["signup_date"], **SENT).trial.features
    assert features["signup_date"].tolist() == [29, 30]


def test_day_and_month_are_never_swapped_in_silence(reader):
    cells = ["01/02/2024", "03/01/2024"]
    assert "date_order" in reader.refusal(reader.column, cells, **SENT)
    assert reader.column(cells, date_order="dmy", **SENT) == [29, 58]
    assert reader.column(cells, date_order="mdy", **SENT) == [59, 0]
    mixed = reader.refusal(reader.column, ["31/01/2024", "30/01/2024", "01/31/2024"], **SENT)
    assert 'row 4 "01/31/2024"' in mixed


@pytest.mark.parametrize("slip", ["2024-02-30", "soon"])
def test_a_slip_among_dates_is_named(reader, slip):
    assert slip in reader.refusal(reader.column, ["2024-02-01", "2024-01-05", slip], **SENT)


def test_each_table_counts_back_from_its_own_date(reader):
    history = reader.with_column(["2024-02-01", "2024-01-31"])
    keys = {"features": ["x"], **SENT}
    assert "customers_date" in reader.refusal(reader.customers, history, "x\n2025-02-01\n", **keys)
    parts, _ = reader.customers(history, "x\n2025-02-01\n", customers_date="2025-02-11", **keys)
    assert parts[0].features["x"].tolist() == [10]
    assert "history_date" in reader.refusal(reader.history, history, features=["x"])


def test_the_campaign_date_may_be_a_column(reader):
    text = "x,sent,offer,bought\n2024-01-01,2024-01-03,none,0\n2024-01-01,2024-02-01,five,1\n"
    history = reader.history(text, features=["x"], history_date="sent")
    assert history.trial.features["x"].tolist() == [2, 31]


def test_a_zoned_time_counts_on_its_local_day(reader):
    times = pd.to_datetime(["2024-02-29 00:30", "2024-02-28 23:30"]).tz_localize("Asia/Tokyo")
    frame = pd.DataFrame({"x": times, "offer": ["none", "five"], "bought": [0, 1]})
    assert reader.history(frame, features=["x"], **SENT).trial.features["x"].tolist() == [1, 2]


def test_spellings_of_a_label_are_one_category(reader):
    cells = ["Café", "Café", " café ", "Cafe\u0301", "ＣＡＦÉ", "NA", "None"]
    assert reader.column(cells) == ["Café"] * 5 + ["NA", "None"]


def test_an_ids_hash_depends_on_its_text_alone():
    ids = [
        "",
        "a",
        "a\0",
        "00042",
        "42",
        "x" * 8,
        "x" * 9,
        "顧客" * 20,
        *map(str, range(100, 70_000)),
    ]
    whole = hash_ids(pa.array(ids))
    assert len(set(whole)) == len(ids)
    pieces = pa.chunked_array([ids[:5], ids[5:8], [], ids[8:]], pa.large_string())
    np.testing.assert_array_equal(hash_ids(pieces), whole)
    np.testing.assert_array_equal(hash_ids(pa.array(ids)[3:9]), whole[3:9])
    shares = np.bincount((whole >> np.uint64(60)).astype(int)) / len(ids)
    np.testing.assert_allclose(shares, 1 / 16, atol=0.004)


def test_hashes_match_a_plain_implementation_so_that_stored_runs_stay_valid():
    def plain(text):
        data, mask = text.encode(), 2**64 - 1
        bits = (len(data) + 1) * 0x9E3779B97F4A7C15 & mask
        for start in range(0, len(data), 8):
            bits ^= int.from_bytes(data[start : start + 8], "little")
            bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 & mask
            bits = (bits ^ bits >> 27) * 0x94D049BB133111EB & mask
            bits ^= bits >> 31
        return bits

    ids = ["1", "00042", "customer-123456789", "顧客"]
    assert hash_ids(pa.array(ids)).tolist() == [plain(text) for text in ids]
