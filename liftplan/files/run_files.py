"""Write everything in a run's folder."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import pyarrow as pa

from liftplan.explanation import Explanation
from liftplan.files import exports, store
from liftplan.files.folder import Staging
from liftplan.files.writers import check_xlsx_rows
from optimizer.blocks import Threads
from scenarios.planning.plan import Plan
from scenarios.planning.study import Progress
from scenarios.planning.summary import Summary

# Checked before the fit, so that a clash with a user's file costs no wait.
USUAL_FILES = ("targets.csv", "effects.parquet", "summary.json", "report.html", "rules.sql")


def write_run(staging: Staging, plan: Plan, summary: Summary, progress: Progress) -> Summary:
    """Returns the summary, with any warnings that the writing adds."""
    setting, public = plan.setting, staging.public
    study, menu, workers = setting.study, setting.menu, setting.workers
    forms, choices = menu.campaign.output.targets, plan.solution.choices
    if "xlsx" in forms:
        check_xlsx_rows(study.customers)

    def tables(
        stage: str, make: Callable[..., pa.Table], *more: Sequence[Any]
    ) -> Iterator[pa.Table]:
        for done, arguments in enumerate(zip(study.parts, *more, strict=True)):
            progress(stage, done, len(study.parts))
            yield make(*arguments)
        progress(stage, len(study.parts), len(study.parts))

    warnings = []

    def write_targets() -> None:
        make = partial(exports.targets_of, plan.decision)
        blocks = partial(tables, "Writing the targets", make, choices)
        warnings.extend(exports.write_targets(public, blocks, forms, menu.labels, study.customers))
        store.write_study(staging.store, study, workers)

    def write_effects() -> None:
        blocks = tables("Writing the effects", partial(exports.effects_of, menu))
        exports.write_effects(public / "effects.parquet", blocks)

    def write_report() -> None:
        progress("Writing the report", 0, 1)
        Explanation(plan, summary).write(public)
        progress("Writing the report", 1, 1)

    if isinstance(workers, Threads):
        workers.map(lambda job: job(), [write_report, write_targets, write_effects])
    else:
        write_report()
        progress("Writing the targets", 0, 1)
        exports.write_partitions(public, plan.decision, study.parts, choices, workers)
        store.write_study(staging.store, study, workers)
        progress("Writing the targets", 1, 1)
        if {"xlsx", "per_offer"}.intersection(forms):
            warnings.append("On a cluster, targets are written as Parquet partitions only.")
    summary = summary | {"warnings": [*summary["warnings"], *warnings]}
    store.write_plan(staging.store, plan.decision, choices, summary, workers)
    store.write_json(public / "summary.json", summary, indent=2)
    return summary
