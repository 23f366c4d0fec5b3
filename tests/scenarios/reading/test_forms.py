"""A table saved in any ordinary way reads back as the same table."""

import csv
import gzip
import io
import json
import os
import subprocess
import sys
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from scenarios.campaign.customers import customer_parts
from scenarios.campaign.errors import InputError
from scenarios.campaign.history import read_history
from scenarios.campaign.tables import lines

SENT = date(2024, 7, 1)
FEATURES = ["past_spend", "open_rate", "last_order", "home_town", "member"]
KEYS = {"id": "customer_id", "features": FEATURES, "revenue": "order_total"}
KEYS |= {"history_date": SENT, "customers_date": SENT}
TOWNS = {
    "utf-8": ["Köln", "東京", 'Big "A", NY'],
    "utf-8-sig": ["Köln", "北京", "a;b"],
    "utf-16": ["Köln", "東京", "NA"],
    "cp932": ["東京", "表示", "None"],
    "gb18030": ["北京", "上海", "NA"],
    "cp1252": ["Köln", "Århus", "NA"],
}
DATE_FORMS = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y/%m/%d %H:%M", "%d %b %Y"]


def draw_table(draw, towns, rows=60):
    bought = draw.random(rows) < 0.4
    return pd.DataFrame(
        {
            "customer_id": [f"{number:05}" for number in draw.permutation(999)[:rows]],
            "past_spend": np.where(
                draw.random(rows) < 0.1, np.nan, draw.normal(900, 2000, rows).round(2)
            ),
            "open_rate": draw.integers(0, 1000, rows) / 1000,
            "last_order": [SENT - timedelta(int(days)) for days in draw.integers(1, 400, rows)],
            "home_town": draw.choice(towns, rows),
            "member": draw.random(rows) < 0.5,
            "offer": draw.choice(["none", "five", "ten"], rows),
            "bought": bought,
            "order_total": (bought * draw.lognormal(7, 1, rows)).round(2),
        }
    )


def as_typed(table, draw, comma):
    """The table's rows as text, in a style drawn at random."""
    pick = lambda *choices: choices[draw.integers(len(choices))]  # noqa: E731
    grouping, sign, dates = pick("", ","), pick("{}", "${}", "{} EUR"), pick(*DATE_FORMS)
    yes, no = pick(("1", "0"), ("TRUE", "FALSE"), ("yes", "No"), ("1.0", "0.0"))
    local = (lambda t: t.translate(str.maketrans(".,", ",."))) if comma else str
    money = lambda n: "" if np.isnan(n) else sign.format(local(f"{n:{grouping}.2f}"))  # noqa: E731
    answer = lambda flag: local(yes if flag else no)  # noqa: E731
    writers = {
        "past_spend": money,
        "order_total": money,
        "open_rate": pick(lambda n: local(f"{n:.3f}"), lambda n: local(f"{100 * n:.1f}%")),
        "last_order": lambda day: day.strftime(dates),
        "member": answer,
        "bought": answer,
        "offer": lambda label: pick(label, label, label.upper(), f" {label} "),
    }
    return table.assign(**{name: table[name].map(write) for name, write in writers.items()})


def laid_out(table, draw):
    """Rows with what spreadsheets add around a table."""
    chance = lambda: draw.random() < 0.5  # noqa: E731
    table = table[draw.permutation(table.columns)] if chance() else table
    rename = (lambda name: f" {name.replace('_', ' ').title()} ") if chance() else str
    rows = [[*map(rename, table.columns)], *table.to_numpy(dtype=object).tolist()]
    blank = [""] * len(rows[0])
    if chance():
        rows.append(["Total" if name == "customer_id" else "" for name in table.columns])
        rows[-1][table.columns.get_loc("order_total")] = "12345"
    for _ in range(draw.integers(3)):
        rows.insert(draw.integers(1, len(rows) + 1), blank if chance() else [])
    if chance():
        rows = [["Spring campaign"], [], *rows]
    for place in draw.integers(0, len(blank) + 1, draw.integers(3)):
        rows = [[*row[:place], "", *row[place:]] if len(row) > 1 else row for row in rows]
    return rows


def save_text(reader, table, draw, encoding):
    separator = str(draw.choice([",", ";", "\t", "|"]))
    rows = laid_out(as_typed(table, draw, comma=separator != "," and draw.random() < 0.6), draw)
    text = io.StringIO()
    quoting = csv.QUOTE_ALL if draw.random() < 0.3 else csv.QUOTE_MINIMAL
    ending = str(draw.choice(["\n", "\r\n", "\r"]))
    csv.writer(text, delimiter=separator, quoting=quoting, lineterminator=ending).writerows(rows)
    data = text.getvalue().encode(encoding)
    return reader.file(gzip.compress(data), ".csv.gz") if draw.random() < 0.3 else reader.file(data)


def save_workbook(reader, table, draw):
    rows = laid_out(as_typed(table, draw, comma=False) if draw.random() < 0.3 else table, draw)
    path = reader.file(b"", ".xlsx")
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd"}) as workbook:
        workbook.add_worksheet("Read me").write(0, 0, "Exported on Monday")
        sheet = workbook.add_worksheet("Data")
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, [None if pd.isna(cell) else cell for cell in row])
    return path


def save_parquet(reader, table, draw):
    path, arrow = reader.folder / f"folder{draw.integers(10**9)}", pa.Table.from_pandas(table)
    path.mkdir()
    (path / "_SUCCESS").touch()
    for number, start in enumerate(range(0, len(table), 5)):
        pq.write_table(arrow[start : start + 5], path / f"part-{number}.parquet", row_group_size=3)
    return path


def as_frame(table, draw):
    backend = str(draw.choice(["numpy_nullable", "pyarrow", "object"]))
    frame = (
        table.astype(object) if backend == "object" else table.convert_dtypes(dtype_backend=backend)
    )
    frame = frame.astype({"home_town": "category", "offer": "category"})
    return (
        frame.set_index("customer_id")
        if draw.random() < 0.5
        else frame.set_axis(draw.permutation(len(frame)))
    )


def save(reader, table, draw, form, encoding):
    if form == "text":
        return save_text(reader, table, draw, encoding)
    return (
        as_frame(table, draw)
        if form == "frame"
        else {"xlsx": save_workbook, "parquet": save_parquet}[form](reader, table, draw)
    )


def assert_holds(rows, table):
    assert rows.ids.tolist() == table["customer_id"].tolist()
    assert rows.features["home_town"].tolist() == table["home_town"].tolist()
    assert rows.features["last_order"].tolist() == [
        (SENT - day).days for day in table["last_order"]
    ]
    for name in ("past_spend", "open_rate", "member"):
        np.testing.assert_array_equal(rows.features[name], table[name].astype(float))


@pytest.mark.parametrize("seed", range(96))
def test_any_form_reads_back_as_the_table_that_was_saved(reader, seed):
    draw = np.random.default_rng(seed)
    encoding = str(draw.choice(list(TOWNS)))
    forms = draw.choice(["text", "xlsx", "parquet", "frame"], 2, p=[0.55, 0.15, 0.15, 0.15])
    past, listed = draw_table(draw, TOWNS[encoding]), draw_table(draw, TOWNS[encoding])
    campaign = reader.campaign(
        save(reader, past, draw, forms[0], encoding),
        customers=save(reader, listed, draw, forms[1], encoding),
        encoding=encoding.removesuffix("-sig"),
        **KEYS,
    )
    history = read_history(campaign)
    assert_holds(history.rows, past)
    assert [history.trial.arms[code].lower() for code in history.trial.arm] == past[
        "offer"
    ].tolist()
    np.testing.assert_array_equal(history.trial.conversion, past["bought"])
    np.testing.assert_array_equal(history.trial.revenue, past["order_total"])
    (load,) = customer_parts(campaign, json.loads(json.dumps(history.schema)))
    assert_holds(load(), listed)


@pytest.mark.parametrize("encoding", ["cp932", "gb18030", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("rows_before", [0, 40_000])
def test_a_file_that_is_not_utf8_names_the_encoding_key(reader, encoding, rows_before):
    town = "Köln" if encoding == "cp1252" else "東京"
    text = "town,offer,bought\n" + "a,none,0\n" * rows_before + f"{town},five,1\n"
    assert "`encoding` in [data]" in reader.refusal(reader.history, text.encode(encoding))


@pytest.mark.parametrize(
    ("footer", "reason"),
    [
        ("Total,,60", "totals row"),
        ("合計,4,60", "totals row"),
        ("Grand Total,60", "totals row"),
        (",,60", "totals row"),
        ("\nExported on Monday", "note outside the table"),
        ("Exported on Monday,,", "note outside the table"),
        ("id,region,spend", "repeated header"),
    ],
)
def test_a_footer_is_no_customer_and_is_counted(reader, trial, footer, reason):
    text = f"id,region,spend\na,North,10\nb,NA,20\nc,South,30\n{footer}\n"
    parts, warnings = reader.customers(trial, text, id="id", features=["region", "spend"])
    assert parts[0].ids.tolist() == ["a", "b", "c"]
    assert warnings[0].endswith(f"left out 1 row ({reason}).")


def test_a_customer_whose_brand_is_total_stays(reader, trial):
    text = "id,brand,spend\na,Shell,10\nb,Esso,20\nc,Total,30\n"
    assert len(reader.customers(trial, text, features=["spend"])[0][0].ids) == 3


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("x,offer,bought\n", "no rows"),
        ("x,offer,bought\n1,none,0\n\n2,five,1\n3,fi", "row 5: 2 cells where the table has 3"),
        ("x,offer,bought\n1,none,0\n2,five,1\n1,5,five,1\n", "row 4: 4 cells"),
        ('offer,bought,x\nnone,0,"a\nfive,1,b\nnone,1,c\n', "quotation mark"),
        ("x,x,offer,bought\n1,2,none,0\n3,4,five,1\n", '2 columns called "x"'),
        (f"x,offer,bought\n{'a' * 40_000},none,0\nb,five,1\n", "32,767"),
        (f"x,offer,bought\n{'a' * 400_000},none,0\nb,five,1\n", "32,767"),
    ],
    ids=lambda value: value[:24],
)
def test_a_broken_file_is_refused_with_its_cause(reader, text, cause):
    assert cause in reader.refusal(reader.history, text, features=["x"])


@pytest.mark.parametrize("suffix", [".parquet", ".xlsx", ".csv.gz", ".zip"])
def test_a_file_that_is_not_what_its_name_says_is_refused_by_name(reader, trial, suffix):
    path = reader.file(trial, suffix)
    assert path.name in reader.refusal(reader.history, path)


@pytest.mark.parametrize("seed", range(12))
def test_quoted_line_breaks_survive_wherever_a_chunk_ends(reader, monkeypatch, seed):
    draw = np.random.default_rng(seed)
    monkeypatch.setattr(lines, "_CHUNK_BYTES", int(draw.integers(150, 400)))
    pieces = ["a", "b c", '"', "\n", "\n\n", "é"]
    notes = [["x" + "".join(draw.choice(pieces, 4)) for _ in range(4)] for _ in range(200)]
    table = pd.DataFrame(notes, columns=list("abcd"))
    text = table.to_csv(index=False, lineterminator=["\n", "\r\n"][seed % 2])
    campaign = reader.campaign(None, customers=reader.file(text), keep=list(table))
    (load,) = customer_parts(campaign, None)
    assert load().keep.to_numpy().tolist() == notes


def test_a_process_can_exit_with_a_long_file_half_read(reader):
    path = reader.file(("id,town\n" + "12345678901234567890,東京\n" * 1_500_000).encode("cp932"))
    script = f"""
from pathlib import Path
from scenarios.campaign.tables.delimited import Delimited
parts = Delimited(Path({str(path)!r}), "cp932", ["id"]).parts({{"id": 0}})
next(parts)
"""
    assert subprocess.run([sys.executable, "-c", script], timeout=60).returncode == 0


def test_a_cut_off_archive_is_refused(reader, trial):
    data = gzip.compress(pd.concat([trial] * 60).to_csv(index=False).encode())
    assert "can't be read" in reader.refusal(reader.history, reader.file(data[:-200], ".csv.gz"))


def test_a_workbook_with_several_likely_sheets_needs_a_choice(reader, trial):
    path = reader.folder / "both.xlsx"
    with pd.ExcelWriter(path, engine="xlsxwriter") as workbook:
        trial.to_excel(workbook, sheet_name="Spring", index=False)
        trial[:100].to_excel(workbook, sheet_name="Autumn", index=False)
    assert '"Spring", "Autumn". Name one with `sheet`' in reader.refusal(reader.history, path)
    assert '"Spring", "Autumn"' in reader.refusal(reader.history, path, sheet="Winter")
    parts, _ = reader.customers(path, path, id="id", sheet="spring", customers_sheet="Autumn")
    assert len(parts[0].ids) == 100


def test_a_partition_that_cannot_be_listed_is_not_left_out(reader, trial, monkeypatch):
    trial.to_parquet(reader.folder / "by_region", partition_cols=["region"])
    locked, scandir = min((reader.folder / "by_region").iterdir()), os.scandir

    def refuse(path):
        if str(path).rstrip("/") == str(locked):
            raise PermissionError(13, "Permission denied", str(path))
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refuse)
    with pytest.raises(InputError, match=f"Permission denied.*{locked.name}"):
        reader.history(reader.folder / "by_region", id="id", features=["region"])


def test_a_linked_partition_is_not_left_out(reader, trial):
    trial.to_parquet(reader.folder / "by_region", partition_cols=["region"])
    moved = min((reader.folder / "by_region").iterdir()).rename(reader.folder / "elsewhere")
    (reader.folder / "by_region" / "region=1.5").symlink_to(moved)
    with pytest.raises(InputError, match=r"region=1\.5 is a link to a folder"):
        reader.history(reader.folder / "by_region", id="id", features=["region"])


def test_folder_names_give_a_partitioned_parquet_its_column(reader, trial):
    trial.to_parquet(reader.folder / "by_region", partition_cols=["region"])
    rows = reader.history(reader.folder / "by_region", id="id", features=["region"]).rows
    assert dict(zip(rows.ids, rows.features["region"], strict=True)) == dict(
        trial[["id", "region"]].values
    )
