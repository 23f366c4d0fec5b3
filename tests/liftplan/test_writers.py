"""Target lists stay exact in every form, and never run as formulas."""

import csv

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from python_calamine import CalamineWorkbook

from liftplan.files import writers
from scenarios.campaign.customers import customer_parts
from scenarios.campaign.errors import InputError
from scenarios.campaign.spec_file import parse_spec

FORMULAS = ["=1+1", "@SUM(A1)", "\tx", "\rx", "+1+cmd", "-2+3", "-a", "'=x"]
HARMLESS = ["+447700900123", "-5", "-1.5", "00042", "<script>", "'tis", 'a,"b"', "a\nb", "顧客"]
HARMLESS += ["<r>x</r>", "1" * 23, "http://example.com", "{=1}", "_x0041_"]


def table_of(ids):
    return pd.DataFrame({"id": ids, "offer": pd.Categorical(["=a"] * len(ids)), "gain": -0.5})


def csv_rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


def write(writer, table):
    with writer:
        writer.write(table[:3])
        writer.write(pa.Table.from_pandas(table[3:], preserve_index=False))
    return writer


@pytest.mark.parametrize("text", FORMULAS + HARMLESS)
def test_csv_puts_an_apostrophe_only_before_a_formula(tmp_path, text):
    path = tmp_path / "targets.csv"
    writer = write(writers.CsvWriter(path), pd.DataFrame({"id": [text], "gain": [-0.5]}))
    assert writer.changed == (text in FORMULAS)
    assert csv_rows(path) == [["id", "gain"], ["'" * writer.changed + text, "-0.5"]]


def test_csv_guards_labels_and_headers_and_leaves_unknown_numbers_empty():
    table = pa.table({"=h": pa.array(["=a"]).dictionary_encode(), "x": [np.nan]})
    assert bytes(writers.encode_csv(table, header=True).data) == b"'=h,x\n'=a,\n"


def test_parquet_and_xlsx_hold_text_exactly(tmp_path):
    table = table_of(FORMULAS + HARMLESS)
    write(writers.ParquetWriter(tmp_path / "t.parquet"), table)
    assert pq.read_table(tmp_path / "t.parquet").to_pydict() == table.to_dict("list")
    write(writers.XlsxWriter(tmp_path / "t.xlsx", len(table)), table)
    cells = (
        CalamineWorkbook.from_path(tmp_path / "t.xlsx")
        .get_sheet_by_index(0, load_merged_cells=False)
        .to_python()
    )
    assert cells == [list(table), *table.to_numpy().tolist()]


@pytest.mark.parametrize("name", ["t.csv", "t.parquet", "t.xlsx"])
def test_our_own_targets_read_back_with_the_same_ids(tmp_path, name):
    table, path = table_of(FORMULAS + HARMLESS), tmp_path / name
    kinds = {".csv": writers.CsvWriter, ".parquet": writers.ParquetWriter}
    write(kinds.get(path.suffix, lambda p: writers.XlsxWriter(p, len(table)))(path), table)
    data = {"customers": path, "id": "id", "control": "none", "keep": ["offer"]}
    (load,) = customer_parts(parse_spec({"data": data, "offers": {"a": {}}}, "spec"), None)
    assert load().ids.tolist() == table["id"].tolist()
    assert set(load().keep["offer"]) == {"=a"}


def test_xlsx_keeps_long_whole_numbers_as_text(tmp_path):
    write(writers.XlsxWriter(tmp_path / "t.xlsx", 1), pd.DataFrame({"card": [12345678901234567]}))
    sheet = CalamineWorkbook.from_path(tmp_path / "t.xlsx").get_sheet_by_index(
        0, load_merged_cells=False
    )
    assert sheet.to_python() == [["card"], ["12345678901234567"]]


def test_a_list_too_long_for_excel_is_refused_before_anything_is_written(tmp_path):
    with pytest.raises(InputError, match="1,048,575"):
        writers.XlsxWriter(tmp_path / "t.xlsx", writers.XLSX_ROWS + 1)
    assert not list(tmp_path.iterdir())


def test_parquet_takes_a_later_block_with_more_labels(tmp_path):
    labels = [str(number) for number in range(300)]
    with writers.ParquetWriter(tmp_path / "t.parquet") as writer:
        for some in (labels[:1], labels[1:]):
            writer.write(pd.DataFrame({"store": pd.Categorical(some)}))
    assert pq.read_table(tmp_path / "t.parquet")["store"].to_pylist() == labels


def test_each_offer_gets_its_own_safe_file(tmp_path):
    offers = ["10% off", "10/ off", "10 off", "10 OFF", "../up", "CON", "割引", "?", "unused"]
    table = pd.DataFrame({"id": range(9), "offer": [*offers[:-1], "none"]})
    writer = write(writers.PerOfferWriter(tmp_path / "offers", offers), table)
    assert {path.parent for path in writer.paths.values()} == {tmp_path / "offers"}
    assert len({path.name.casefold() for path in writer.paths.values()}) == len(offers)
    assert writer.paths["CON"].stem != "CON"
    for number, offer in enumerate(offers):
        expected = [] if offer == "unused" else [[str(number), offer]]
        assert csv_rows(writer.paths[offer]) == [["id", "offer"], *expected]
