"""The whole path, from a spec to a finished run."""

import os
from collections.abc import Mapping
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any

from liftplan.cluster import connect
from liftplan.files import exports, store
from liftplan.files.folder import staged, stored
from liftplan.files.run_files import USUAL_FILES, write_run
from liftplan.result import Result
from scenarios.campaign.changes import with_changes
from scenarios.campaign.errors import InputError
from scenarios.campaign.spec import Campaign
from scenarios.campaign.spec_file import parse_spec, read_spec
from scenarios.planning.experiment import Experiment, design_experiment
from scenarios.planning.plan import make_plan
from scenarios.planning.setting import Setting
from scenarios.planning.study import Progress, in_memory, no_progress, study
from scenarios.planning.summary import summarize

Spec = Campaign | Mapping[str, Any] | str | os.PathLike[str]

_PARTS_IN_MEMORY = 5  # a list of about a million is not worth reading back from disk


def run(
    campaign: Spec,
    out: str | Path | None = None,
    *,
    cluster: Any = None,
    progress: Progress = no_progress,
) -> Result:
    """Learn, score, plan and evaluate. With `out`, also write the run's folder.

    `cluster` is a Dask client, a scheduler's address or "local", and needs `out`.
    `progress(stage, done, total)` is called as the work goes on.
    """
    campaign = as_campaign(campaign)
    if cluster is not None and out is None:
        raise InputError("A run on a cluster needs `out`: a folder that every worker can reach.")
    folder = nullcontext() if out is None else staged(Path(out), USUAL_FILES)
    with folder as staging, connect(cluster) as workers:
        held = _PARTS_IN_MEMORY if cluster is None else 0
        shelve = partial(store.shelve, staging.store, held) if staging else in_memory
        learned = study(campaign, workers, shelve, progress)
        progress("Planning", 0, 2)
        plan = make_plan(Setting.of(learned, campaign, workers))
        progress("Planning", 1, 2)
        summary = summarize(plan)
        progress("Planning", 2, 2)
        if staging:
            summary = write_run(staging, plan, summary, progress)
        if staging and cluster is not None:
            # What the workers hold goes when they do.
            return Result(learned, *store.read_plan(staging.store, learned))
    return Result._of(plan, summary)


def load_run(folder: str | Path) -> Result:
    """Open the run that `run` wrote into a folder."""
    path = stored(Path(folder))
    if not (path / "study.json").exists():
        raise InputError(
            f"{folder} holds a design, not a run. Once its results are in, name them in "
            "data.history and use `liftplan run`."
        )
    learned = store.read_study(path)
    return Result(learned, *store.read_plan(path, learned))


def design(campaign: Spec, out: str | Path | None = None) -> Experiment:
    """A randomized first campaign within the budget. With `out`, also write it there."""
    experiment = design_experiment(as_campaign(campaign))
    if out is not None:
        summary, table = experiment.summary, experiment.table
        offers = [label for label in summary["offers"] if label != summary["control"]]
        with staged(Path(out), ("targets.csv", "summary.json")) as staging:
            forms = experiment.campaign.output.targets
            summary["warnings"] += exports.write_targets(
                staging.public, lambda: [table], forms, offers, len(table)
            )
            store.write_json(staging.public / "summary.json", summary, indent=2)
    return experiment


def as_campaign(spec: Spec) -> Campaign:
    """A path to campaign.toml, its contents as a mapping, or a `Campaign`, checked."""
    if isinstance(spec, Campaign):
        campaign = spec
    elif isinstance(spec, Mapping):
        campaign = parse_spec(spec, "the spec")
    elif isinstance(spec, str | os.PathLike):
        campaign = read_spec(Path(spec))
    else:
        raise InputError(
            f"Pass a path to campaign.toml or a liftplan.Campaign, not a {type(spec).__name__}."
        )
    for name, changes in campaign.scenarios.items():
        with_changes(campaign, changes, f"scenarios.{name}")
    return campaign
