"""The mean predicted effect over two features."""

from itertools import pairwise

import numpy as np
import pandas as pd

from scenarios.campaign.errors import InputError
from scenarios.campaign.tables.spelling import listed, quoted
from scenarios.explain.scales import SMALLEST_GROUP, Scale, plain
from scenarios.explain.subject import Subject

_BANDS = 8
_MOST_LABELS = 12


def effect_map(subject: Subject, across: str, down: str, offer: int) -> pd.DataFrame:
    """Bands of `down` × bands of `across`. A cell with too few customers is NaN."""
    (column, columns), (row, rows) = (_bands(subject, name) for name in (across, down))
    cell, cells = row * len(columns) + column, len(rows) * len(columns)
    supported = subject.menu.select(subject.crowd.predictions).supported[:, offer]
    counts = np.bincount(cell, supported, cells)
    means = np.bincount(cell, supported * subject.effects[:, offer], cells) / np.maximum(counts, 1)
    grid = np.where(counts >= SMALLEST_GROUP, means, np.nan).reshape(len(rows), -1)
    return pd.DataFrame(grid, rows, columns)


def _bands(subject: Subject, name: str) -> tuple[np.ndarray, pd.Index]:
    """Each customer's band, and the names of the bands that have any."""
    names = [scale.name for scale in subject.scales]
    if name not in names:
        remedy = f"Use one of {listed(names)}." if names else "This campaign has none."
        raise InputError(f"{quoted(name)} is not a feature that varies among customers. {remedy}")
    scale, codes = subject.scales[names.index(name)], subject.codes[:, names.index(name)]
    counts = np.bincount(codes, minlength=scale.size)
    if scale.kind == "category":
        band_of_bin, labels = _of_labels(scale, counts)
    else:
        is_whole = not (subject.crowd.rows.features[name] % 1 > 0).any()
        band_of_bin, labels = _of_numbers(scale, counts, is_whole)
    used = np.flatnonzero(np.bincount(band_of_bin, counts))
    index = pd.Index([labels[band] for band in used], name=scale.title)
    return np.searchsorted(used, band_of_bin)[codes], index


def _of_labels(scale: Scale, counts: np.ndarray) -> tuple[np.ndarray, list[str]]:
    common = np.sort(np.argsort(-counts[1:], kind="stable")[:_MOST_LABELS])
    band_of_bin = np.full(scale.size, len(common))
    band_of_bin[common + 1] = np.arange(len(common))
    return band_of_bin, [*(scale.labels[code] for code in common), "(other or missing)"]


def _of_numbers(scale: Scale, counts: np.ndarray, is_whole: bool) -> tuple[np.ndarray, list[str]]:
    below = counts[1:-1].cumsum() / counts[1:].sum()
    kept = np.arange(len(below))
    if len(below) >= _BANDS:
        kept = np.unique(np.abs(below - np.arange(1, _BANDS)[:, None] / _BANDS).argmin(axis=1))
    cuts = np.floor(scale.cuts[kept]) if is_whole else scale.cuts[kept]
    labels = ["known"]
    if len(cuts):
        between = (
            dict.fromkeys([plain(low + is_whole), plain(high)]) for low, high in pairwise(cuts)
        )
        labels = [f"up to {plain(cuts[0])}", *map(" to ".join, between), f"over {plain(cuts[-1])}"]
    if scale.kind == "yes_no":
        labels = ["no", "yes"]
    band_of_bin = np.concatenate([[len(labels)], np.searchsorted(kept, np.arange(scale.size - 1))])
    return band_of_bin, [*labels, "(missing)"]
