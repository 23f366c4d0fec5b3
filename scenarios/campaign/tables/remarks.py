"""What was noticed while reading, in words."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from scenarios.campaign.rows import Schema, Tally
from scenarios.campaign.tables.cells import Block
from scenarios.campaign.tables.spelling import counted, listed, quoted

_SCALE_RATIO = 5
_FEWEST_VALUES = 20


def tally_of(block: Block, scales: Mapping[str, dict[str, float] | None] | None = None) -> Tally:
    return Tally(
        block.source, len(block), block.dropped, block.notes, block.unseen, dict(scales or {})
    )


def review(schema: Schema | None, tallies: Iterable[Tally]) -> list[str]:
    """Warnings about the parts of one table or more."""
    by_source: dict[str, list[Tally]] = {}
    for tally in tallies:
        by_source.setdefault(tally.source, []).append(tally)
    return [
        warning
        for source, parts in by_source.items()
        for warning in (*_counts(source, parts), *_scales(source, parts, schema))
    ]


def _counts(source: str, parts: Sequence[Tally]) -> Iterable[str]:
    for reason, count in sum((part.dropped for part in parts), Counter[str]()).items():
        yield f"{source}: left out {counted(count, 'row')} ({reason})."
    notes = sum((part.notes for part in parts), Counter[tuple[str, str]]())
    for (name, remark), count in sorted(notes.items()):
        yield f"{source}, column {quoted(name)}: {counted(count, 'row')} {remark}."
    for name in sorted({name for part in parts for name in part.unseen}):
        unseen = Counter[str]()
        for part in parts:
            unseen.update(part.unseen.get(name, {}))
        labels = sorted(unseen, key=lambda label: (-unseen[label], label))
        yield (
            f"{source}, column {quoted(name)}: {counted(unseen.total(), 'row')} with a category "
            f"that the history never had, treated as missing ({listed(labels, 5)})."
        )


def _scales(source: str, parts: Sequence[Tally], schema: Schema | None) -> Iterable[str]:
    for name in parts[0].scales if schema else ():
        then = schema["features"][name]["scale"] if schema else {}
        scales = [scale for part in parts if (scale := part.scales[name])]
        place = f"{source}, column {quoted(name)}"
        if not scales:
            if sum(part.rows for part in parts) >= _FEWEST_VALUES:
                yield f"{place} is empty, unlike in the history. Check the export."
            continue
        sampled = sum(scale["sampled"] for scale in scales)
        now = {key: float(np.median([scale[key] for scale in scales])) for key in then}
        if min(sampled, then["sampled"]) >= _FEWEST_VALUES and _differ(then, now):
            key = "size" if then["middle"] == 0 or now["middle"] == 0 else "middle"
            yield (
                f"{place} is on another scale than in the history: typically {now[key]:,.6g} "
                f"against {then[key]:,.6g}. Effects that rest on it will be wrong if its units, "
                "decimal mark or campaign date differ. Check those."
            )


def _differ(then: Mapping[str, float], now: Mapping[str, float]) -> bool:
    smaller, larger = sorted((then["size"], now["size"]))
    apart = now["low"] > then["high"] or now["high"] < then["low"]
    return larger > _SCALE_RATIO * smaller > 0 or apart
