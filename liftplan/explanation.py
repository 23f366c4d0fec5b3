"""What `Result.explanation` returns: the report's tables as DataFrames, its charts as figures."""

# Without this, inspect.signature fails on the types that are imported only for checking.
from __future__ import annotations

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from liftplan.report import drivers, notebook, page, rules, text
from liftplan.report.content import Chart
from liftplan.report.voice import Voice
from liftplan.wording.text import paragraphs
from scenarios.explain.findings import Findings
from scenarios.planning.plan import Plan
from scenarios.planning.summary import Summary

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


class Explanation(Findings):
    def __init__(self, plan: Plan, summary: Summary) -> None:
        super().__init__(plan)
        self._voice = Voice(self.subject, summary)

    def __repr__(self) -> str:
        return self.describe()

    def describe(self, rule_count: int | None = None) -> str:
        """The rules and the rule-only plan, as text."""
        found = self.rules if rule_count is None else self.with_rules(rule_count)
        sections = [rules.rules_section(found, self._voice)]
        if self._voice.contacts:
            sections.append(rules.rule_plan_section(self.rule_plan, self._voice))
        return paragraphs(map(text.describe_section, sections))

    def describe_customer(self, id: str | int) -> str:
        return text.describe_customer(self.customer(id), self._voice)

    @cached_property
    def figures(self) -> dict[str, Figure]:
        """The report's charts by name. Of a chart with several views, the first."""
        blocks = (block for part in page.sections(self, self._voice) for block in part.blocks)
        return {b.name: _figure(b.views[0].figure) for b in blocks if isinstance(b, Chart)}

    def effect_map_figure(self, across: str, down: str, offer: str | None = None) -> Figure:
        return _figure(drivers.map_view(self.effect_map(across, down, offer), self._voice).figure)

    def summary_html(self) -> str:
        return notebook.summary_html(self._voice)

    def write(self, folder: Path) -> None:
        """Write report.html and, if there is a rule-only plan, rules.sql."""
        (folder / "report.html").write_bytes(page.render(page.sections(self, self._voice)))
        if self.rule_plan is not None:
            (folder / "rules.sql").write_text(self.sql(), encoding="utf-8", newline="\n")


def _figure(description: dict) -> Figure:
    from plotly.graph_objects import Figure

    return Figure(description).update_layout(template="none")
