"""A finished run, and the questions that can be asked of it with no refit."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from liftplan.explanation import Explanation
from liftplan.files import exports
from liftplan.files.folder import staged
from liftplan.files.run_files import USUAL_FILES, write_run
from liftplan.files.single import new_file
from liftplan.fitting import warn
from liftplan.wording.run import describe_run
from optimizer.ilp import export
from scenarios.campaign.changes import with_changes
from scenarios.campaign.data_spec import Data, Source
from scenarios.campaign.errors import InputError
from scenarios.campaign.spec import Campaign
from scenarios.campaign.spec_errors import validated
from scenarios.planning.budgets import Budgets, budget_curve, landmarks
from scenarios.planning.newcomers import newcomer_table, score_newcomers
from scenarios.planning.plan import Plan, make_plan
from scenarios.planning.readout import read_out
from scenarios.planning.setting import Setting
from scenarios.planning.study import Progress, Study, no_progress
from scenarios.planning.summary import Summary, summarize
from scenarios.planning.targets import Decision, as_frame
from scenarios.planning.whatif import Changes, grid_scenarios, whatif


class Result:
    """What `run` and `load_run` return. `summary` is as in summary.json."""

    def __init__(
        self,
        study: Study,
        decision: Decision,
        choices: Sequence[np.ndarray],
        summary: Summary,
        plan: Plan | None = None,
    ) -> None:
        self._study, self._decision, self._choices = study, decision, choices
        self.summary = summary
        if plan is not None:
            self._plan = plan

    @classmethod
    def _of(cls, plan: Plan, summary: Summary) -> Result:
        return cls(plan.setting.study, plan.decision, plan.solution.choices, summary, plan)

    def __repr__(self) -> str:
        return describe_run(self.summary)

    def _repr_html_(self) -> str:
        return self.explanation.summary_html()

    @property
    def campaign(self) -> Campaign:
        return self._decision.menu.campaign

    @cached_property
    def targets(self) -> pd.DataFrame:
        """As targets.csv: a row for each customer, in input order."""
        make = partial(exports.targets_of, self._decision)
        return as_frame(map(make, self._study.parts, self._choices, strict=True))

    @cached_property
    def effects(self) -> pd.DataFrame:
        """As effects.parquet: a row for each customer, outcome and offer."""
        return as_frame(exports.effects_of(self._decision.menu, p) for p in self._study.parts)

    @cached_property
    def explanation(self) -> Explanation:
        """Rules, drivers and checks as DataFrames, and the report's charts as plotly figures."""
        return Explanation(self._plan, self.summary)

    def plan(self, changes: Changes | None = None, **limits: Any) -> Result:
        """Plan again: `plan(budget=8000)` or `plan({"economics.margin": 0.3})`."""
        campaign = with_changes(self.campaign, {**(changes or {}), **limits})
        solved = vars(self).get("_plan")
        setting = solved.setting.under(campaign) if solved else Setting.of(self._study, campaign)
        plan = make_plan(setting)
        return Result._of(plan, summarize(plan))

    def whatif(
        self,
        grid: Mapping[str, Sequence[Any]] | None = None,
        scenarios: Mapping[str, Changes] | None = None,
        progress: Progress = no_progress,
    ) -> pd.DataFrame:
        """Every combination in `grid`, and the named `scenarios`; by default, the spec's own."""
        asked = {**grid_scenarios(grid or {}), **(scenarios or {})} or self.campaign.scenarios
        if not asked:
            raise InputError(
                "There is no scenario to try. Give one, such as plan.budget=5000,10000, or name "
                "some under [scenarios] in the spec."
            )
        return whatif(self._plan, asked, progress)

    def budgets(
        self, budgets: Sequence[float] | None = None, target: float | None = None
    ) -> Budgets:
        """What each budget would bring, and the budgets worth knowing."""
        asked = None if budgets is None else list(budgets)
        return Budgets(budget_curve(self._plan, asked), landmarks(self._plan, target))

    def score(
        self, customers: Source | str, customers_date: date | str | None = None
    ) -> pd.DataFrame:
        """New customers' effects and the offer that the plan's rule gives them."""
        warnings: list[str] = []
        scores = as_frame(self._scores(customers, customers_date, warnings))
        warn(warnings)
        return scores

    def readout(self, results: Source | str) -> Summary:
        """What the campaign really brought, from its results in the history's columns."""
        return read_out(self._study, self._decision, self._choices, self.summary, _source(results))

    def export_ilp(self, path: str | Path) -> None:
        """Write the whole integer program to a new .lp or .mps file, for audit."""
        with new_file(Path(path)) as draft:
            export(self._plan.setting.problem(), self._plan.limits, draft)

    def save(self, folder: str | Path, progress: Progress = no_progress) -> None:
        """Write the run's folder, whole or not at all."""
        with staged(Path(folder), USUAL_FILES) as staging:
            self.summary = write_run(staging, self._plan, self.summary, progress)

    @cached_property
    def _plan(self) -> Plan:
        return make_plan(Setting.of(self._study, self.campaign))

    def _scores(
        self, customers: Source | str, day: date | str | None, warnings: list[str]
    ) -> Iterator[pa.Table]:
        data = self.campaign.data
        if day is None and isinstance(data.customers_date, date):
            warnings.append(
                f"Dates are counted from {data.customers_date}, the day of the planned campaign. "
                "For another day, give its date."
            )
        given = {"customers_sheet": None} | ({} if day is None else {"customers_date": day})
        data = validated(Data, dict(data) | given, "")
        campaign = self.campaign.model_copy(update={"data": data})
        for scored in score_newcomers(self._study, campaign, _source(customers), warnings):
            yield newcomer_table(self._decision, scored)


def _source(table: Source | str) -> Source:
    return table if isinstance(table, pd.DataFrame) else Path(table)
