"""Change the keys of a spec that need no refit."""

from collections.abc import Iterator, Mapping
from typing import Any

from scenarios.campaign.errors import InputError
from scenarios.campaign.spec import Campaign, Plan
from scenarios.campaign.spec_file import parse_spec

_FREE_SECTIONS = ("plan", "economics", "offers", "output")


def with_changes(
    campaign: Campaign, changes: Mapping[str, Any], source: str = "the changed spec"
) -> Campaign:
    """Keys are dotted, nested, or bare for those of [plan]. None takes a key out."""
    if not changes:
        return campaign
    spec = campaign.model_dump(include=set(_FREE_SECTIONS), exclude_defaults=True)
    for path, value in _leaves(changes, campaign):
        if path[0] not in _FREE_SECTIONS:
            raise InputError(
                f"{source}: {'.'.join(path)} can't change without a refit, or is misspelt. Keys "
                f"start with {', '.join(_FREE_SECTIONS)}; for others, edit the spec and run again."
            )
        table = spec
        for key in path[:-1]:
            if not isinstance(table.get(key), dict):
                table[key] = {}
            table = table[key]
        table[path[-1]] = value
    changed = parse_spec(_without_none(spec) | {"data": campaign.data}, source)
    return campaign.model_copy(update={name: getattr(changed, name) for name in _FREE_SECTIONS})


def _leaves(
    changes: Mapping[str, Any], campaign: Campaign, above: tuple[str, ...] = ()
) -> Iterator[tuple[tuple[str, ...], Any]]:
    for key, value in changes.items():
        path = (*above, key) if above else _split(key, isinstance(value, Mapping), campaign)
        if isinstance(value, Mapping):
            yield from _leaves(value, campaign, path)
        else:
            yield path, value


def _split(key: str, is_table: bool, campaign: Campaign) -> tuple[str, ...]:
    if key in Plan.model_fields:
        return "plan", key
    section, _, rest = key.partition(".")
    if section != "offers" or not rest:
        return tuple(key.split("."))
    # An offer's label may hold dots.
    for label in sorted(campaign.offers, key=len, reverse=True):
        if rest == label or rest.startswith(f"{label}."):
            return "offers", label, *rest.removeprefix(label).split(".")[1:]
    return ("offers", rest) if is_table else ("offers", *rest.rsplit(".", 1))


def _without_none(table: dict[str, Any]) -> dict[str, Any]:
    return {
        key: _without_none(value) if isinstance(value, dict) else value
        for key, value in table.items()
        if value is not None
    }
