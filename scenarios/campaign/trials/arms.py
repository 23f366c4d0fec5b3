"""Which arm each row of a trial got."""

import re
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from scenarios.campaign.errors import InputError
from scenarios.campaign.tables.bounds import MAX_OFFERS
from scenarios.campaign.tables.cells import Column
from scenarios.campaign.tables.labels import Spellings, merge_spellings, missing_keys, spellings
from scenarios.campaign.tables.spelling import label_key, listed, quoted, suggestion

_SPELLINGS_OF_AN_ARM = 10


def arm_spellings(column: Column, declared: Collection[str]) -> Spellings:
    """A missing arm is spelled ""."""
    distinct, most = column.distinct[1], MAX_OFFERS + 1
    crowded = len(distinct) > _SPELLINGS_OF_AN_ARM * most
    if crowded or len(set(map(label_key, distinct.to_pylist()))) > most:
        raise InputError(
            f"{column.place} has {len(distinct):,} different values, and the limit is "
            f"{MAX_OFFERS} offers and a control. Check data.treatment, or group the offers."
        )
    codes, texts = spellings(column)
    nothing = missing_keys(column) - set(map(label_key, declared)) | {""}
    return codes, ["" if label_key(text) in nothing else text for text in texts]


def find_arms(
    files: Sequence[Spellings], control: str, offers: Collection[str], place: str
) -> tuple[np.ndarray, tuple[str, ...]]:
    """Codes and labels. The control is first, and the rest go by name, with 5 before 10."""
    labels = merge_spellings(files, [*offers, control])
    names = labels.categories.tolist()
    if control not in names or len(names) < 2:
        counts = np.bincount(labels.codes, minlength=len(names))
        found = ", ".join(f"{quoted(n)} ({c:,})" for n, c in zip(names[:20], counts, strict=False))
        if len(names) < 2:
            raise InputError(
                f"{place} has one arm only: {found}. Effects come from comparing an offer with a "
                "control, so the history needs rows of both."
            )
        raise InputError(
            f"{place} has no arm {quoted(control)}. Set data.control to the label of those who got "
            f"no offer. The labels and their rows: {found}.{suggestion(control, names)}"
        )
    arms = (control, *sorted(set(names) - {control}, key=_natural_order))
    return _codes(labels, arms), arms


def match_arms(column: Column, spelled: Spellings, arms: Sequence[str]) -> np.ndarray:
    """Codes into arms that are already known."""
    labels = merge_spellings([spelled], arms)
    unknown = ~labels.categories.isin(arms)
    column.refuse(
        unknown[labels.codes], "an offer that the run does not know", f"Use {listed(arms)}"
    )
    return _codes(labels, arms)


def _codes(labels: pd.Categorical, arms: Sequence[str]) -> np.ndarray:
    return np.array([arms.index(name) for name in labels.categories], np.intp).take(labels.codes)


def _natural_order(label: str) -> list[tuple[float, str]]:
    pieces = re.findall(r"(\d+(?:\.\d+)?)|(\D+)", key := label_key(label))
    return [(float(number or "inf"), word) for number, word in pieces] + [(-1, key)]
