"""Draft a commented spec from a history's columns."""

import json
import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from scenarios.campaign.data_spec import Data
from scenarios.campaign.drafting import features, roles
from scenarios.campaign.drafting.roles import Profile
from scenarios.campaign.errors import InputError, Problems
from scenarios.campaign.tables.bounds import MAX_FEATURES, MAX_OFFERS
from scenarios.campaign.tables.cells import Block
from scenarios.campaign.tables.labels import read_answers, read_labels
from scenarios.campaign.tables.sources import notation_of, open_table
from scenarios.campaign.tables.spelling import counted, label_key, listed, quoted

MARK = "CHECK"
# Optional keys, with the names that suggest them and what they mean.
_OPTIONAL = {
    "cluster": (r"household|cluster|世帯", "the unit that was randomized"),
    "propensity": (r"^(propensity|probability)$", "the logged chance of the arm that the row got"),
    "weight": (r"^sampl\w+ weight$", "how many customers the row stands for"),
    "discount_paid": (r"^discount( paid| amount| given)?$", "what the row's coupon really cost"),
}
_SENT = r"\b(sen[dt]|campaign|mail\w*)\b|配信|发送"


@dataclass(frozen=True)
class Known:
    """What the user has said, so that it need not be guessed."""

    treatment: str | None = None
    control: str | None = None
    conversion: str | None = None
    revenue: str | None = None


def draft_spec(history: Path, shown_path: str, data: Data, known: Known) -> str:
    """`data` says how to read the file, and `shown_path` is how the spec is to name it."""
    return "\n".join(_Draft(history, data, known).lines(shown_path)) + "\n"


class _Draft:
    def __init__(self, history: Path, data: Data, known: Known) -> None:
        self.data, self.known = data, known
        self.spare, given = _profiles(history, data, known)
        self.id = self._claim(roles.guess_id(self.spare))
        arm = given.get("treatment") or self._claim(roles.guess_arm(self.spare))
        if arm is None or arm.distinct > MAX_OFFERS + 1:
            raise InputError(
                f"{history} has no column that could hold the arms: from 2 to {MAX_OFFERS + 1} "
                "labels, one for each offer and one for the control. Add one, or use --treatment."
            )
        self.arm, self.arms = arm, read_labels([arm.column], filter(None, [known.control]))
        self.control = (
            known.control if known.control is not None else roles.guess_control(self.arms)[0]
        )
        if self.control not in self.arms.categories:
            raise InputError(
                f"{arm.column.place} has no {quoted(self.control)}. Give --control one of "
                f"{listed(list(self.arms.categories))}."
            )
        self.optional = {
            key: self._claim(next((p for p in self.spare if p.rank([pattern])), None))
            for key, (pattern, _) in _OPTIONAL.items()
        }
        order = arm.column.block.table.column_names.index
        following = sorted(self.spare, key=lambda p: order(p.name) < order(arm.name))
        outcomes = roles.guess_outcomes(following, given.get("conversion"), given.get("revenue"))
        self.conversion, self.revenue = map(self._claim, outcomes)
        self.outcomes = [outcome for outcome in outcomes if outcome]
        if not self.outcomes:
            raise InputError(
                f"{history} has no column that could be an outcome: yes or no, or an amount. "
                "Add one, or use --conversion."
            )
        self.sent = self._claim(
            next((p for p in self.spare if p.kind == "date" and p.outcome_rank([_SENT])), None)
        )
        sample = roles.sample_of(self.arms.codes.astype(np.intp), *outcomes)
        control = self.arms.categories.get_loc(self.control)
        self.reasons = {
            p.name: features.why_left_out(p, sample, control, arm, self.outcomes)
            for p in self.spare
        }
        self.features = [p for p in self.spare if not self.reasons[p.name]][:MAX_FEATURES]

    def _claim(self, profile: Profile | None) -> Profile | None:
        self.spare = [other for other in self.spare if other is not profile]
        return profile

    def lines(self, shown_path: str) -> Iterator[str]:
        yield f"# Drafted from {counted(len(self.arms), 'row')}."
        yield f"# Look over each line marked {MARK}, then use `liftplan check`."
        yield "\n[data]"
        yield _line("history", shown_path)
        yield _line(
            "# customers", "customers.csv", "whom to plan for; left out, the history's own rows"
        )
        for key in ("encoding", "sheet"):
            if key in self.data.model_fields_set:
                yield _line(key, getattr(self.data, key))
        yield from self._roles()
        yield from self._features()
        yield from self._missing()
        yield from self._dates()
        yield from self._money()

    def _roles(self) -> Iterator[str]:
        def role(key: str, value: str, meaning: str) -> str:
            return _line(
                key, value, meaning if getattr(self.known, key, None) else f"{MARK}: {meaning}"
            )

        if self.id:
            yield role("id", self.id.name, "one value for each customer")
        yield role("treatment", self.arm.name, "which offer each row got")
        yield role("control", self.control, "the label of those who got none")
        if self.conversion:
            yield role("conversion", self.conversion.name, "the outcome, as yes or no")
            if not self.conversion.is_yes_no or self.conversion.rank(["churn|cancel"]):
                labels = read_labels([self.conversion.column])
                counts = np.bincount(labels.codes)
                likely = counts.argmax() if self.conversion.is_yes_no else counts.argmin()
                yield role(
                    "converted_when",
                    labels.categories[likely],
                    f"the one that you want more of, among {listed(list(labels.categories))}",
                )
        if self.revenue:
            yield role(
                "revenue", self.revenue.name, "the outcome, as an amount before any discount"
            )
        if self.revenue and not self.conversion:
            yield _line("# lower_is_better", True, f"{MARK}: for an amount such as weeks or cost")
        for key, profile in self.optional.items():
            if profile:
                yield role(key, profile.name, _OPTIONAL[key][1])

    def _features(self) -> Iterator[str]:
        yield f"\n# {MARK}: keep only what was known before sending, or the plan will be wrong."
        yield _list("features", [profile.name for profile in self.features])
        for reason in dict.fromkeys(filter(None, self.reasons.values())):
            names = [_toml(name) for name, own in self.reasons.items() if own == reason]
            yield _comment(f"Left out ({reason}): {', '.join(names)}")
        if codes := [p.name for p in self.features if features.looks_like_codes(p)]:
            yield f"# {MARK}: these look like labels, though they are written as numbers."
            yield _list("categorical", codes)

    def _missing(self) -> Iterator[str]:
        used = [*self.features, *self.outcomes]
        sure: list[str | int] = sorted({w for p in used for w in features.no_value_words(p)})
        for code, (names, everywhere) in features.missing_codes(used).items():
            advice = (
                "" if everywhere else " If so, add it to `missing`, which holds for all columns."
            )
            yield _comment(f"{MARK}: {code} may mean no value in {listed(names, 4)}.{advice}")
            sure += [code] if everywhere else []
        if sure:
            yield _line("missing", sure, f"{MARK}: codes that mean no value")
        if count := self._incomplete().sum():
            # A few gaps are slips. Many may mean "no", and leaving those out would bias the result.
            key = "drop_incomplete" if count <= 0.01 * len(self.arms) else "# drop_incomplete"
            yield _line(
                key, True, f"{MARK}: leave out {counted(count, 'row')} with no arm or outcome"
            )

    def _incomplete(self) -> np.ndarray:
        gaps, sold = (self.arms == "") & (self.control != ""), np.ones(len(self.arms), dtype=bool)
        if self.conversion:
            answers = read_answers(self.conversion.column)
            gaps, sold = gaps | np.isnan(answers), answers == 1
        if self.revenue and self.revenue.numbers is not None:
            gaps |= sold & np.isnan(self.revenue.numbers)
        return gaps

    def _dates(self) -> Iterator[str]:
        dated = [p for p in self.features if p.kind == "date" and not features.looks_like_codes(p)]
        if not dated:
            return
        read = [p.values for p in dated if isinstance(p.values, np.ndarray)]
        if len(read) < len(dated):
            yield _line(
                "# date_order", "dmy", f'{MARK}: "dmy" or "mdy"; the dates do not show which'
            )
        meaning = f"{MARK}: the day of sending; dates become days before it"
        if self.sent:
            yield _line("history_date", self.sent.name, meaning)
        else:
            latest = max((np.nanmax(days) for days in read), default=None)
            example = date.today() if latest is None else date(1970, 1, 1) + timedelta(latest)
            yield _line("# history_date", example, meaning)
        yield _line("# customers_date", date.today(), f"{MARK}: the same for the customer list")

    def _money(self) -> Iterator[str]:
        yield "\n[economics]"
        yield _line(
            "# margin", 0.35, f"{MARK}: the share of revenue kept; needed for profit and ROI"
        )
        if not self.revenue:
            yield _line("# order_value", 50, f"{MARK}: the revenue from one conversion")
        for label, rows in zip(self.arms.categories, np.bincount(self.arms.codes), strict=True):
            if label != self.control and label_key(label):
                key = label if re.fullmatch(r"[A-Za-z0-9_-]+", label) else _toml(label)
                yield f"\n[offers.{key}]  # {counted(int(rows), 'row')}"
                yield _line("send_cost", 0, f"{MARK}: what it costs to send one")
                yield _line("# amount_off", 5, f"{MARK}: paid on redemption; or percent_off")
        yield "\n[plan]"
        yield _line("# budget", 10000, f"{MARK}: the most to spend")
        yield _line("# min_roi", 0.2, "the least profit for each unit spent")


def _profiles(history: Path, data: Data, known: Known) -> tuple[list[Profile], dict[str, Profile]]:
    """The columns that have no role yet, and those that the user gave one."""
    named = {key: name for key, name in vars(known).items() if name and key != "control"}
    table, problems = open_table(history, data, "history", list(named.values())), Problems()
    places = table.find({name: f"--{key}" for key, name in named.items()}, problems)
    problems.raise_any()
    single = {
        name: n for n, name in enumerate(table.header) if name and table.header.count(name) == 1
    }
    block = table.read(single).written_in(notation_of(table, data))
    if not len(block):
        raise InputError(table.no_rows)
    profiles = Problems().run({name: partial(_profile, block, name) for name in single})
    given = {key: Profile.of(block[table.header[places[name]]]) for key, name in named.items()}
    taken = {profile.name for profile in given.values()}
    return [profile for name, profile in profiles.items() if name not in taken], given


def _profile(block: Block, name: str) -> Profile:
    return Profile.of(block[name])


def _toml(value: Any) -> str:
    if isinstance(value, date):
        return value.isoformat()
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _line(key: str, value: Any, comment: str = "") -> str:
    setting = f"{key} = {_toml(value)}"
    return f"{setting:<30}  # {comment}" if comment else setting


def _list(key: str, names: Sequence[str]) -> str:
    if len(line := _line(key, names)) <= 100:
        return line
    return "\n".join([f"{key} = [", *(f"    {_toml(name)}," for name in names), "]"])


def _comment(text: str) -> str:
    return textwrap.fill(text, 100, initial_indent="# ", subsequent_indent="#   ")
