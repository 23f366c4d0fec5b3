"""Who gets which offer, within a budget, and what that will bring."""

from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

# Loaded on first use, so that `liftplan --help` and `allocate` don't wait for the learners.
_PUBLIC = {
    "liftplan.running": "run load_run design",
    "liftplan.result": "Result",
    "liftplan.fitting": "fit load EffectModel Effects",
    "liftplan.allocation": "allocate frontier export_ilp Allocation AllocationRule",
    "liftplan.evaluation": "ranking calibration baseline_calibration average_effects balance",
    "liftplan.comparison": "compare noise_check",
    "learners.contract": "LearningError",
    "learners.named": "MetaLearner LEARNERS",
    "optimizer.errors": "Infeasible NoPlanFound ProblemError",
    "optimizer.limits": "SegmentLimit",
    "scenarios.campaign.errors": "InputError",
    "scenarios.campaign.spec": "Campaign",
    "scenarios.campaign.spec_file": "read_spec",
    "scenarios.simulate.draw": "simulate",
}
_HOMES = {name: module for module, names in _PUBLIC.items() for name in names.split()}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("liftplan")
    if name not in _HOMES:
        raise AttributeError(f"module 'liftplan' has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(_HOMES[name]), name)
    return value


def __dir__() -> list[str]:
    return __all__


def _refuse_shadows() -> None:
    home = Path(__file__).resolve().parents[1]
    for package in ("learners", "optimizer", "scenarios"):
        found = find_spec(package)
        if found and found.origin and Path(found.origin).resolve().parent != home / package:
            raise ImportError(
                f"{found.origin} hides liftplan's own package {package!r}. Rename that file or "
                "folder, or run Python from another folder."
            )


_refuse_shadows()
