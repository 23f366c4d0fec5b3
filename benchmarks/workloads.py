"""Campaigns on disk, and commands timed in processes of their own."""

import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from scenarios.simulate.campaigns import MARGIN
from scenarios.simulate.draw import simulate

BUDGET_PER_CUSTOMER = 0.3


def write_campaign(folder: Path, kind, rows, customers, seed=1000, form="csv"):
    """Writes campaign.toml and its tables. Returns the simulation."""
    simulation = simulate(kind, rows=rows, customers=customers, seed=seed)
    folder.mkdir(parents=True, exist_ok=True)
    write = pyarrow.csv.write_csv if form == "csv" else pyarrow.parquet.write_table
    for name in ("history", "customers"):
        write(pa.Table.from_pandas(getattr(simulation, name)), folder / f"{name}.{form}")
    offers = "".join(
        f"[offers.{label}]\namount_off = {simulation.amounts[label]}\nsend_cost = {cost}\n"
        for label, cost in simulation.kind.send_costs.items()
    )
    (folder / "campaign.toml").write_text(
        f'[data]\nhistory = "history.{form}"\ncustomers = "customers.{form}"\nid = "customer_id"\n'
        f'control = "none"\nconversion = "bought"\nrevenue = "order_total"\n'
        f"features = {simulation.features}\n[economics]\nmargin = {MARGIN}\n{offers}"
        f"[plan]\nbudget = {BUDGET_PER_CUSTOMER * customers}\n"
    )
    return simulation


def measure(arguments, folder=None):
    """Wall seconds and peak memory in GB of `python ARGUMENTS`, start-up included."""
    # A child starts with its parent's peak, so a small process stands between the two.
    report = subprocess.run(
        [sys.executable, "-c", _MEASURE, sys.executable, *map(str, arguments)],
        cwd=folder,
        capture_output=True,
        text=True,
    )
    if report.returncode:
        raise RuntimeError(f"{arguments} failed:\n{report.stderr}")
    seconds, kilobytes = map(float, report.stdout.split())
    return seconds, kilobytes * 1024 / 1e9


_MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
