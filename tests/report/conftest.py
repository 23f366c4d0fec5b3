from datetime import date
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import liftplan

SENT_ON = date(2025, 3, 1)
LABELS = SimpleNamespace(
    control="なし <u>'",
    offers=["</script><b>五百円", "x\\'; DROP TABLE t;--"],
    group='<img src=x id=i>"区"',
    groups=["東京 <i>&amp;", "北京'); --", '<a href="#a">Ö\\', "</style><!--"],
    size="金额 {{7*7}}<br>",
    scenario="</title><h1>節約",
)


def _people(count, random):
    def with_gaps(values):
        return pd.Series(values).mask(random.random(count) < 0.1)

    days = pd.to_timedelta(random.integers(1, 200, count), "D")
    return pd.DataFrame(
        {
            'the "id"': [f"{number:06}" for number in range(count)],
            LABELS.group: with_gaps(random.choice(LABELS.groups, count)),
            LABELS.size: with_gaps(random.normal(0, 30, count).round(1)),
            "select": with_gaps(random.choice(["yes", "no"], count)),
            "last order": with_gaps((pd.Timestamp(SENT_ON) - days).strftime("%Y-%m-%d")),
            "opted out": random.choice(["yes", "no", None], count, p=[0.05, 0.8, 0.15]),
            "pin": random.choice(
                [None, LABELS.control, *LABELS.offers], count, p=[0.94, 0.02, 0.02, 0.02]
            ),
            "age": with_gaps(random.integers(15, 70, count)),
        }
    )


@pytest.fixture(scope="session")
def labels():
    return LABELS


@pytest.fixture(scope="session")
def awkward_customers():
    """Markup, quotes and CJK in names and cells, and gaps in a column of every type."""
    return _people(3000, np.random.default_rng(1))


@pytest.fixture(scope="session")
def awkward_run(awkward_customers):
    random = np.random.default_rng(0)
    history = _people(6000, random)
    arm = random.integers(3, size=len(history))
    first = 0.5 * history[LABELS.group].isin(LABELS.groups[:3:2]) + 0.3 * history["select"].eq(
        "yes"
    )
    second = 0.5 * (history[LABELS.size] > 10) + 0.3 * (history["last order"] < "2024-11-15")
    chance = 0.05 + np.choose(arm, [0, first, second])
    history["offer"] = np.array([LABELS.control, *LABELS.offers])[arm]
    history["bought"] = (random.random(len(history)) < chance).astype(int)
    data = {
        "history": history,
        "customers": awkward_customers,
        "id": 'the "id"',
        "control": LABELS.control,
        "conversion": "bought",
        "features": [LABELS.group, LABELS.size, "select", "last order"],
        "history_date": SENT_ON,
        "customers_date": SENT_ON,
    }
    adults = {"send_cost": 1, "eligible": {"column": "age", "at_least": 18}}
    return liftplan.run(
        {
            "data": data,
            "offers": dict(zip(LABELS.offers, [{"send_cost": 1}, adults], strict=True)),
            "economics": {"conversion_value": 10},
            "plan": {"budget": 1500, "do_not_contact": "opted out", "pinned": "pin"},
            "scenarios": {LABELS.scenario: {"plan.budget": 700}},
        }
    )
