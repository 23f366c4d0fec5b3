"""What explaining and reporting add to a run, each timed as a user's fresh process.

python -m benchmarks.report_time [--customers 64000 1000000] [--repeats 5]
"""

import argparse
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from liftplan.files.writers import encode_csv
from scenarios.simulate.demo import demo_campaign
from scenarios.simulate.draw import simulate

RUN = "from liftplan.__main__ import start; start()"
ARGUMENTS = ["run", "campaign.toml", "--out", "run"]
# The same command with the report's module, and so its imports too, replaced by an idle one.
WITHOUT_REPORT = f"""
import sys, types
class Explanation:
    def __init__(self, *arguments): pass
    def write(self, folder): pass
sys.modules['liftplan.explanation'] = types.SimpleNamespace(Explanation=Explanation)
{RUN}
"""


def seconds(code: str, folder: Path) -> float:
    start = time.perf_counter()
    subprocess.run(
        [sys.executable, "-c", code, *ARGUMENTS], cwd=folder, check=True, capture_output=True
    )
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--customers", type=int, nargs="+", default=[64_000, 1_000_000])
    parser.add_argument("--history", type=int, default=64_000)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--scenarios", action="store_true", help="keep the demo's three")
    asked = parser.parse_args()
    spec = demo_campaign()[1]
    if not asked.scenarios:
        spec = spec.partition("[scenarios.")[0]
    for customers in asked.customers:
        simulation = simulate("coupons", rows=asked.history, customers=customers, seed=1000)
        with TemporaryDirectory() as name:
            folder = Path(name)
            sized = spec.replace("budget = 10000", f"budget = {customers / 5}")
            (folder / "campaign.toml").write_text(sized)
            for table in ("history", "customers"):
                encoded = encode_csv(getattr(simulation, table), header=True)
                (folder / f"{table}.csv").write_bytes(encoded.data)
            pairs = [
                (seconds(WITHOUT_REPORT, folder), seconds(RUN, folder))
                for _ in range(asked.repeats)
            ]
            size = (folder / "run" / "report.html").stat().st_size
        without, whole = map(median, zip(*pairs, strict=True))
        print(
            f"{customers:,} customers: {without:.2f} s without the report, {whole:.2f} s with it, "
            f"{whole / without - 1:.0%} more; report.html is {size / 1e6:.2f} MB",
            flush=True,
        )


if __name__ == "__main__":
    main()
