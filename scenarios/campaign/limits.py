"""The spec's limits in the optimizer's terms."""

from collections.abc import Mapping, Sequence

import numpy as np

from optimizer.blocks import FREE, NO_OFFER
from optimizer.limits import Limits, SegmentLimit
from scenarios.campaign.columns import holds, label_codes
from scenarios.campaign.errors import InputError
from scenarios.campaign.offers import Menu
from scenarios.campaign.rows import Rows
from scenarios.campaign.spec import Campaign, Segment
from scenarios.campaign.tables.spelling import label_key, listed

SegmentLabels = Mapping[str, Sequence[str]]


def limits_of(menu: Menu, segment_labels: SegmentLabels) -> Limits:
    plan = menu.campaign.plan
    stock = {k: item.offer.stock for k, item in enumerate(menu.items)}
    segments = (_segment_limit(segment, menu, segment_labels) for segment in plan.segments)
    return Limits(
        budget=plan.budget,
        min_roi=plan.min_roi,
        stock={offer: count for offer, count in stock.items() if count is not None},
        max_contacts=plan.max_contacts,
        max_face_value=plan.max_face_value,
        max_cost_per_conversion=plan.max_cost_per_conversion,
        segments=tuple(segment for segment in segments if segment),
        target=plan.target,
    )


def access(campaign: Campaign, labels: list[str], rows: Rows) -> tuple[np.ndarray, np.ndarray]:
    """Who may get which offer (m × K), and who is pinned to one (m).

    Do-not-contact and eligibility outrank a pin, since they may be a matter of law. Such a
    customer gets no offer.
    """
    plan, count = campaign.plan, len(rows.ids)
    allowed = np.ones((count, len(labels)), bool)
    for column, label in enumerate(labels):
        if (condition := campaign.offers[label].eligible) is not None:
            allowed[:, column] = holds(condition, rows)
    if plan.do_not_contact is not None:
        allowed[holds(plan.do_not_contact, rows)] = False
    pinned = np.full(count, FREE, np.int16)
    if plan.pinned is not None:
        withdrawn = [label for label in campaign.offers if label not in labels]
        known = ["", campaign.data.control, *labels, *withdrawn]
        codes = label_codes(rows.labels[plan.pinned], known)
        if campaign.data.control == "":
            codes[codes == 1] = 0
        if (unknown := codes < 0).any():
            raise InputError(
                f"plan.pinned: the column {plan.pinned!r} holds "
                f"{rows.labels[plan.pinned][unknown].iloc[0]!r}, which is not an offer. Use one of "
                f"{listed(known[1:])}, or leave the cell empty."
            )
        meaning = [FREE, NO_OFFER, *range(len(labels)), *[FREE] * len(withdrawn)]
        pinned = np.array(meaning, np.int16)[codes]
        pinned[(pinned >= 0) & ~allowed[np.arange(count), np.maximum(pinned, 0)]] = NO_OFFER
    return allowed, pinned


def _segment_limit(segment: Segment, menu: Menu, labels: SegmentLabels) -> SegmentLimit | None:
    value = segment.value
    if segment.column is not None and value is not None:
        found = labels[segment.column]
        value = _spelled_as(value, found)
        if value is None:
            raise InputError(
                f"plan.segments: no customer has {segment.value!r} in {segment.column!r}. "
                f"Use one of {listed(found)}."
            )
    offer = None
    if segment.offer is not None:
        known = [menu.control, *menu.campaign.offers]
        label = _spelled_as(segment.offer, known)
        if label is None:
            raise InputError(
                f"plan.segments: {segment.offer!r} is not an offer. Use one of {listed(known)}."
            )
        if label != menu.control and label not in menu.labels:
            return None  # A withdrawn offer takes its limits with it.
        offer = NO_OFFER if label == menu.control else menu.labels.index(label)
    return SegmentLimit(value=value, offer=offer, **segment.model_dump(exclude={"value", "offer"}))


def _spelled_as(label: str, known: Sequence[str]) -> str | None:
    return {label_key(name): name for name in known}.get(label_key(label))
