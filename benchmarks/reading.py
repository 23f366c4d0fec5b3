"""Time reading and typing a clean CSV against pyarrow's bare read of the same file."""

import argparse
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from liftplan.files.writers import encode_csv
from scenarios.campaign.customers import check_distinct, customer_parts
from scenarios.campaign.history import read_history
from scenarios.campaign.spec_file import parse_spec


def retail(draw, rows):
    return {
        "recency": draw.integers(1, 365, rows),
        "orders": draw.poisson(3, rows),
        "past_spend": draw.lognormal(4, 1, rows).round(2),
        "age": draw.integers(18, 90, rows),
        "email_rate": draw.random(rows).round(4),
        "member": draw.integers(0, 2, rows),
        "channel": draw.choice(["web", "store", "phone"], rows),
        "region": draw.choice([f"region {n}" for n in range(47)], rows),
    }


def scores(draw, rows):
    return {f"score_{n}": draw.normal(size=rows) for n in range(12)}


def labels_and_dates(draw, rows):
    days = np.datetime64("2025-01-01") - draw.integers(0, 2000, (2, rows))
    words = {f"label_{n}": draw.choice([f"kind {k}" for k in range(20)], rows) for n in range(4)}
    return words | {"joined": pa.array(days[0]), "last_order": pa.array(days[1])}


def write_campaign(path, shape, rows):
    draw = np.random.default_rng(0)
    features = shape(draw, rows)
    bought = draw.random(rows) < 0.08
    columns = {
        "customer_id": "C" + pd.Series(draw.permutation(rows)).astype(str).str.zfill(8),
        **features,
        "offer": draw.choice(["none", "five", "ten"], rows),
        "bought": bought.astype(int),
        "order_total": (bought * draw.lognormal(4, 0.5, rows)).round(2),
    }
    path.write_bytes(encode_csv(pa.table(columns), header=True).data)
    data = {"history": path, "customers": path, "features": list(features), "control": "none"}
    data |= {"id": "customer_id", "conversion": "bought", "revenue": "order_total"}
    data |= {"history_date": "2025-02-01", "customers_date": "2025-02-01"}
    return parse_spec({"data": data, "offers": {"five": {}, "ten": {}}}, "the benchmark")


def read_customers(campaign, schema):
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        hashes = list(pool.map(lambda load: load().id_hash, customer_parts(campaign, schema)))
    check_distinct(campaign, hashes)


def median_seconds(jobs, repeats):
    """The jobs take turns, so that a busy machine slows them alike. The first turn warms up."""
    seconds = [[] for _ in jobs]
    for _ in range(repeats + 1):
        for job, own in zip(jobs, seconds, strict=True):
            start = time.perf_counter()
            job()
            own.append(time.perf_counter() - start)
    return [statistics.median(own[1:]) for own in seconds]


def compare(path, shape, rows, repeats):
    campaign = write_campaign(path, shape, rows)
    schema = read_history(campaign).schema
    jobs = (
        lambda: pyarrow.csv.read_csv(path),
        lambda: read_history(campaign),
        lambda: read_customers(campaign, schema),
    )
    bare, history, customers = median_seconds(jobs, repeats)
    print(
        f"{shape.__name__:<17}{path.stat().st_size / 1e6:>5.0f} MB  pyarrow {bare:.3f} s"
        f"  history {history:.3f} s ({history / bare:.2f}×)"
        f"  customers {customers:.3f} s ({customers / bare:.2f}×)"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=7)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for shape in (retail, scores, labels_and_dates):
            compare(Path(folder) / "campaign.csv", shape, options.rows, options.repeats)


if __name__ == "__main__":
    main()
