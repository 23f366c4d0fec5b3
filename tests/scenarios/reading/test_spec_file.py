"""A spec as people type and save it."""

import pytest

from scenarios.campaign.errors import InputError
from scenarios.campaign.spec_file import read_spec

SPEC = """[data]
history = "past/history.csv"
control = "none"
conversion = "bought"
[economics]
margin = 0.35
[offers.five]
percent_off = 10
[plan]
budget = 10000
"""


@pytest.fixture
def spec(tmp_path):
    def read(old="", new="", encoding="utf-8"):
        assert old in SPEC
        path = tmp_path / "campaign.toml"
        path.write_bytes(SPEC.replace(old, new).encode(encoding))
        return read_spec(path)

    return read


def test_paths_are_relative_to_the_spec(spec, tmp_path):
    assert spec().data.history == tmp_path / "past" / "history.csv"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("[data]", "\ufeff[data]"),
        ("\n", "\r\n"),
        ('"past/history.csv"', r"'past\history.csv'"),
        ("0.35", '"35%"'),
        ("0.35", '"0.35"'),
        ("off = 10", 'off = "10 %"'),
        ("10000", '"10000"'),
        ("10000", "10_000"),
    ],
)
def test_other_ways_to_write_it_give_the_same_spec(spec, old, new):
    assert spec(old, new) == spec()


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("budget", "budjet", 'plan.budjet is not a key.*mean "budget"'),
        ("percent_off", "precent_off", 'offers.five.precent_off.*mean "percent_off"'),
        ("[plan]", "[Plan]", 'mean "plan"'),
        ("conversion", "outcome", 'mean "conversion"'),
        ("[plan]\n", "", r"offers.five.budget.*under \[plan\]"),
        ("0.35", "35", "economics.margin.*write 0.35"),
        ("off = 10", "off = 0.1", r"offers.five.percent_off.*Did you mean 10\?"),
        ("0.35", "[1]", "economics.margin must be a number or text"),
        ("10000", "-1", "plan.budget must be at least 0"),
        ("10000", "nan", "plan.budget must be a finite number"),
        ("10000", "10,000", "line 10.*thousands separator"),
        ("10000", "10.000", "could mean 10000 or 10"),
        ("10000", '"$10,000"', "plan.budget.*number alone"),
        ("10000", "$10000", "currency"),
        ("0.35", "35%", "percent sign"),
        ("0.35", "0,35", "decimal point"),
        ('"none"', "“none”", "line 3.*curly"),
        ('"none"', "none", "quotation marks"),
        ("past/history.csv", r"C:\Users\history.csv", "forward slashes"),
        ("past/history.csv", r"past\new.csv", "forward slashes"),
        ("offers.five", "offers.10% off", "Quote the label"),
        ("offers.five", "offers.7.5", r'\[offers."7.5"\]'),
        ("budget = 10000", "budget = 1\nbudget = 2", "given twice"),
        ("budget = 10000", 'maximize = "Profits"', 'mean "profit"'),
        ("budget = 10000", 'do_not_contact = {colum = "a", at_most = 1}', 'mean "column"'),
        (
            "budget = 10000",
            "[[plan.segments]]\nbudgett = 1",
            r'plan.segments\[1\].budgett.*"budget"',
        ),
        ('control = "none"', "", "data.control is missing"),
        ('control = "none"', 'control = ""\nencoding = "ansi"', 'data.encoding.*"cp1252"'),
    ],
)
def test_a_slip_is_refused_with_its_cause(spec, old, new, cause):
    with pytest.raises(InputError, match=f"campaign.toml.*{cause}"):
        spec(old, new)


def test_each_problem_is_told_once_and_all_together(spec):
    with pytest.raises(InputError) as caught:
        spec("0.35\n[offers.five]\npercent_off = 10", "35\n[offers.five]\nstok = 1\nsend_cost = -1")
    assert len(caught.value.problems) == 3


def test_a_spec_that_is_not_utf8_or_not_there_is_refused(spec, tmp_path):
    with pytest.raises(InputError, match="as UTF-8"):
        spec(encoding="utf-16")
    with pytest.raises(InputError, match="liftplan init"):
        read_spec(tmp_path / "absent.toml")
