from itertools import count

import numpy as np
import pandas as pd
import pytest

from scenarios.campaign.customers import check_distinct, customer_parts, review
from scenarios.campaign.errors import InputError
from scenarios.campaign.history import read_history
from scenarios.campaign.spec_file import parse_spec


class Reader:
    """Reads frames, or CSV text, under a spec that a test changes only where it matters."""

    def __init__(self, folder):
        self.folder, self.numbers = folder, count()

    def file(self, content, suffix=".csv"):
        if isinstance(content, pd.DataFrame):
            content = content.to_csv(index=False)
        path = self.folder / f"table{next(self.numbers)}{suffix}"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def source(self, table):
        return self.file(table) if isinstance(table, str | bytes) else table

    def campaign(self, history, sections=None, **data):
        history = (
            [*map(self.source, history)] if isinstance(history, list) else self.source(history)
        )
        keys = {"history": history, "control": "none", "conversion": "bought"} | data
        return parse_spec({"data": keys, "offers": {"five": {}}} | (sections or {}), "spec")

    def history(self, table, sections=None, **data):
        return read_history(self.campaign(table, sections, **data))

    def customers(self, history, table, sections=None, **data):
        """The list's parts, and the warnings about them."""
        campaign = self.campaign(history, sections, customers=self.source(table), **data)
        schema = read_history(campaign).schema
        parts = [load() for load in customer_parts(campaign, schema)]
        check_distinct(campaign, [part.id_hash for part in parts])
        return parts, review(schema, [part.tally for part in parts])

    def with_column(self, cells, separator=","):
        """A small history file whose feature `x` has these cells."""
        frame = pd.DataFrame({"x": cells})
        frame["offer"] = np.resize(["none", "five"], len(cells))
        frame["bought"] = np.resize([0, 1, 1], len(cells))
        return self.file(frame.to_csv(index=False, sep=separator))

    def column(self, cells, separator=",", **data):
        history = self.history(self.with_column(cells, separator), features=["x"], **data)
        return history.trial.features["x"].tolist()

    def refusal(self, read, *arguments, **data):
        with pytest.raises(InputError) as caught:
            read(*arguments, **data)
        return str(caught.value)


@pytest.fixture
def reader(tmp_path):
    return Reader(tmp_path)


@pytest.fixture
def trial():
    draw, rows = np.random.default_rng(0), 300
    bought = (draw.random(rows) < 0.3).astype(int)
    return pd.DataFrame(
        {
            "id": [f"c{number}" for number in range(rows)],
            "age": draw.integers(18, 80, rows),
            "spend": draw.lognormal(4, 1, rows).round(2),
            "region": draw.choice(["North", "South", "NA"], rows),
            "offer": draw.choice(["none", "five", "ten"], rows),
            "bought": bought,
            "total": (bought * draw.lognormal(3, 0.5, rows)).round(2),
        }
    )
