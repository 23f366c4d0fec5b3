"""Rules as one standard SQL query over the user's own customer table."""

import re
from collections.abc import Iterable, Sequence
from datetime import date, timedelta
from math import floor, isfinite

from scenarios.campaign.offers import Menu
from scenarios.campaign.spec import Condition
from scenarios.campaign.tables.labels import NULL_KEYS, YES_NO
from scenarios.campaign.tables.spelling import label_key
from scenarios.explain.groups import Clause, Group
from scenarios.explain.scales import Scale

_HEADER = """\
-- liftplan's rule-only plan: an offer for each row of the customer table.
-- Columns are named as in the spec. They may be typed or hold text, with a point as the decimal
-- mark, no thousands marks or currency signs, and dates as DATE or as YYYY-MM-DD.
"""
_BACKSLASH = r"' || SUBSTR('\\', 1, 1) || '"


def can_express(scale: Scale, menu: Menu) -> bool:
    """SQL has no common way to subtract one column of dates from another."""
    return scale.kind != "date" or _day_of_sending(menu) is not None


def as_sql(rules: Sequence[tuple[Group, int]], menu: Menu, table: str = "customers") -> str:
    """`table` may be qualified, as in schema.table."""
    campaign, query = menu.campaign, _Query(menu)
    plan, nothing = campaign.plan, _text(menu.control)
    eligible = [campaign.offers[label].eligible for label in menu.labels]

    def sending(tests: list[str], offer: int) -> str:
        if (condition := eligible[offer]) is not None:
            tests = [*tests, query.condition(condition, unclear=False)]
        joined = "\n         AND ".join(tests or ["1 = 1"])
        return f"WHEN {joined}\n            THEN {_text(menu.labels[offer])}"

    cases = []
    if plan.do_not_contact is not None:
        cases.append(f"WHEN {query.condition(plan.do_not_contact, unclear=True)} THEN {nothing}")
    if plan.pinned is not None:
        pin = query.label(plan.pinned)
        if menu.control:
            cases.append(f"WHEN {_among(pin, [menu.control])} THEN {nothing}")
        cases += [sending([_among(pin, [label])], k) for k, label in enumerate(menu.labels)]
    cases += [sending([*map(query.clause, group.clauses)], offer) for group, offer in rules]
    offer = "\n        ".join(["CASE", *cases, f"ELSE {nothing}\n    END"]) if cases else nothing

    key = _name(campaign.data.id) if campaign.data.id else "*"
    columns = [f"c.{key}", *(f"{sql} AS {name}" for name, sql in query.columns.items())]
    source = ".".join(map(_name, table.split(".")))
    inner = ",\n        ".join(columns)
    return (
        f"{_HEADER}SELECT\n    {key},\n    {offer} AS offer_to_send\n"
        f"FROM (\n    SELECT\n        {inner}\n    FROM {source} AS c\n) AS cleaned;\n"
    )


class _Query:
    """Writes tests on cleaned columns, and remembers how each of those is made from the raw one."""

    def __init__(self, menu: Menu) -> None:
        self.columns: dict[str, str] = {}
        self._missing = menu.campaign.data.missing
        self._day = _day_of_sending(menu)

    def clause(self, clause: Clause) -> str:
        scale = clause.scale
        if scale.kind == "category":
            labels = clause.labels(passing=not clause.takes_missing)
            return _among(self.label(scale.name), labels, negated=clause.takes_missing)
        low, high = clause.bounds
        if scale.kind == "date":
            column = self._date(scale.name)
            ends = [("<", low), (">=", high)]
            tests = [f"{column} {sign} {self._days_ago(x)}" for sign, x in ends if isfinite(x)]
        else:
            column = (
                self._answer(scale.name) if scale.kind == "yes_no" else self._number(scale.name)
            )
            ends = [(">", low), ("<=", high)]
            tests = [f"{column} {sign} {_numeral(x)}" for sign, x in ends if isfinite(x)]
        if not tests:
            return f"{column} IS NULL" if clause.takes_missing else f"{column} IS NOT NULL"
        test = " AND ".join(tests)
        return f"({column} IS NULL OR {test})" if clause.takes_missing else test

    def condition(self, condition: str | Condition, unclear: bool) -> str:
        """`unclear` is what a flag that is neither yes, no nor empty counts as."""
        if isinstance(condition, str):
            column = self.label(condition)
            if unclear:
                return f"{column} NOT IN {_list([*_answers(0), *self._blanks()])}"
            return f"{column} IN {_list(_answers(1))}"
        tests = [
            _among(self.label(condition.column), labels, negated)
            for labels, negated in ((condition.one_of, False), (condition.none_of, True))
            if labels is not None
        ]
        tests += [
            f"{self._number(condition.column)} {sign} {_numeral(bound)}"
            for sign, bound in ((">=", condition.at_least), ("<=", condition.at_most))
            if bound is not None
        ]
        return " AND ".join(tests)

    def label(self, column: str) -> str:
        return self._cleaned(column, "label", _folded(column))

    def _number(self, column: str) -> str:
        number = f"CAST(c.{_name(column)} AS DOUBLE PRECISION)"
        for code in map(label_key, self._missing):
            if re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", code):
                number = f"NULLIF({number}, {code})"
        return self._cleaned(column, "number", self._unless_blank(column, number))

    def _date(self, column: str) -> str:
        day = f"SUBSTR(TRIM(CAST(c.{_name(column)} AS VARCHAR)), 1, 10)"
        return self._cleaned(column, "date", self._unless_blank(column, day))

    def _answer(self, column: str) -> str:
        folded, blanks = _folded(column), self._blanks()
        cases = (
            f"WHEN {folded} IN {_list(word for word in _answers(answer) if word not in blanks)} "
            f"THEN {answer}"
            for answer in (1, 0)
        )
        # A count that was only ever 0 or 1 in the sample may still be 2 for someone.
        count = f"WHEN {folded} NOT IN {_list(blanks)} THEN CAST({folded} AS DOUBLE PRECISION) END"
        return self._cleaned(column, "1 or 0", "\n            ".join(["CASE", *cases, count]))

    def _unless_blank(self, column: str, value: str) -> str:
        blanks = _list(self._blanks())
        lines = f"CASE WHEN {_folded(column)}", f"NOT IN {blanks}", f"THEN {value} END"
        return "\n            ".join(lines)

    def _blanks(self) -> list[str]:
        return _spellings(["", *sorted(NULL_KEYS), *self._missing])

    def _cleaned(self, column: str, kind: str, sql: str) -> str:
        self.columns[name := _name(f"{column} ({kind})")] = sql
        return name

    def _days_ago(self, days: float) -> str:
        assert self._day is not None
        return _text((self._day - timedelta(floor(days))).isoformat())


def _day_of_sending(menu: Menu) -> date | None:
    data = menu.campaign.data
    day = data.customers_date or data.history_date
    return day if isinstance(day, date) else None


def _folded(column: str) -> str:
    """Never NULL, in lower case, and without spaces."""
    return f"LOWER(REPLACE(COALESCE(CAST(c.{_name(column)} AS VARCHAR), ''), ' ', ''))"


def _spellings(labels: Iterable[str]) -> list[str]:
    """What `_folded` may make of each label. Some databases lower the letters A to Z only."""
    found = []
    for label in labels:
        bare, key = label.replace(" ", ""), label_key(label)
        found += [bare.lower(), key]
        found += [text.encode().lower().decode() for text in (bare, bare.upper(), bare.title())]
        if re.fullmatch(r"-?[0-9]+", key):
            found.append(f"{key}.0")
    return list(dict.fromkeys(found))


def _answers(answer: int) -> list[str]:
    return _spellings(word for word, meaning in YES_NO.items() if meaning == answer)


def _among(column: str, labels: Sequence[str], negated: bool = False) -> str:
    if not labels:
        return "1 = 1" if negated else "1 = 0"
    return f"{column} {'NOT IN' if negated else 'IN'} {_list(_spellings(labels))}"


def _list(texts: Iterable[str]) -> str:
    return f"({', '.join(map(_text, texts))})"


def _text(text: str) -> str:
    """Some databases let a backslash escape a quote, so none is left in front of one."""
    inside = re.sub(r"\\(?=\\*('|\Z))", lambda _: _BACKSLASH, text.replace("'", "''"))
    return f"'{inside}'"


def _name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _numeral(number: float) -> str:
    return repr(float(number)).removesuffix(".0")
