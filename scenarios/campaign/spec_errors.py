"""Pydantic's findings as messages that give the key and the remedy."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, get_args

from pydantic import BaseModel, ValidationError

from scenarios.campaign.errors import InputError
from scenarios.campaign.tables.spelling import listed, name_key, quoted, suggestion

Keys = tuple[str | int, ...]

_EXPECTED = {
    "float": "a number",
    "finite": "a finite number",
    "int": "a whole number",
    "bool": "true or false",
    "string": "text in quotation marks",
    "path": "a path in quotation marks",
    "list": "a list in square brackets",
    "date": "a date such as 2025-03-01",
    "dict": "a table of keys",
    "model": "a table of keys",
}
_BOUNDS = {"ge": "at least", "gt": "above", "le": "at most", "lt": "below"}
_OTHER_WORDS = {
    "outcome": "conversion",
    "target": "conversion",
    "arm": "treatment",
    "covariates": "features",
    "cost": "send_cost",
    "amount": "amount_off",
    "discount": "amount_off",
    "percent": "percent_off",
    "roi": "min_roi",
    "objective": "maximize",
    "campaigndate": "history_date",
    "dateformat": "date_order",
    "dayfirst": "date_order",
}
_MISSING = {
    "data": "Add a [data] table that names the history and its columns. `liftplan init` drafts one",
    "control": 'Add the label of those who got no offer, such as control = "none"',
    "offers": "Add a table for each offer, such as [offers.five] with amount_off = 5",
}


def validated[Model: BaseModel](
    model: type[Model], mapping: Mapping[str, Any], source: str
) -> Model:
    try:
        return model.model_validate(mapping)
    except ValidationError as error:
        by_keys: dict[Keys, list[Any]] = {}
        for finding in error.errors():
            by_keys.setdefault(_keys(finding, mapping), []).append(finding)
        # Where a union's branch got inside a value, the other branches only say that it is no fit.
        inner = [k for k in by_keys if not any(k == other[: len(k)] != other for other in by_keys)]
        lead = f"{source}: " if source else ""
        raise InputError(
            *(f"{lead}{_dotted(keys)} {_fault(model, keys, by_keys[keys])}" for keys in inner)
        ) from None


def _keys(finding: Any, mapping: Any) -> Keys:
    """The finding's place in the user's own keys, without the names of union branches."""
    keys = []
    for step in finding["loc"]:
        in_list = isinstance(mapping, list) and isinstance(step, int)
        if in_list or (isinstance(mapping, Mapping) and step in mapping):
            keys.append(step)
            mapping = mapping[step]
    return (*keys, finding["loc"][-1]) if finding["type"] == "missing" else tuple(keys)


def _dotted(keys: Keys) -> str:
    text = "".join(f"[{key + 1}]" if isinstance(key, int) else f".{key}" for key in keys)
    return text.removeprefix(".") or "The spec"


def _fault(model: type[BaseModel], keys: Keys, findings: Sequence[Any]) -> str:
    for finding in findings:
        kind, context = finding["type"], finding.get("ctx", {})
        if kind == "value_error":
            return f"{context['error']}".rstrip(".") + "."
        if kind == "extra_forbidden":
            return f"is not a key of the spec.{_likely_key(model, keys)}"
        if kind in ("missing", "too_short"):
            return f"is missing. {_MISSING.get(str(keys[-1]), 'Add it')}."
        given = _shown(finding["input"])
        if kind == "literal_error":
            choices = context["expected"].split("'")[1::2]
            hint = suggestion(str(finding["input"]), choices)
            return f"must be one of {listed(choices)}, not {given}.{hint}"
        for bound in _BOUNDS.keys() & context.keys():
            return f"must be {_BOUNDS[bound]} {context[bound]:g}, not {given}."
    expected = dict.fromkeys(_EXPECTED.get(f["type"].split("_")[0]) for f in findings)
    wanted = " or ".join(filter(None, expected)) or "of another type"
    return f"must be {wanted}, not {_shown(findings[0]['input'])}."


def _shown(value: Any) -> str:
    if isinstance(value, str):
        return quoted(value)
    if isinstance(value, Mapping | list):
        return "a table" if isinstance(value, Mapping) else "a list"
    return str(value).lower() if isinstance(value, bool) else str(value)[:40]


def _likely_key(model: type[BaseModel], keys: Keys) -> str:
    key, tables = str(keys[-1]), dict(_tables(model, ()))
    fits = (
        own
        for path, own in tables.items()
        if len(path) == len(keys) - 1
        and all(a in ("*", b) for a, b in zip(path, keys, strict=False))
    )
    known = next(fits, [])
    homes = [path for path, own in tables.items() if key in own]
    if (meant := _OTHER_WORDS.get(name_key(key))) in known:
        return f' Did you mean "{meant}"?'
    if homes and homes[0]:
        table = ".".join(homes[0]).replace("offers.*", "offers.NAME").removesuffix(".*")
        return f" It belongs under [{table}]."
    if keys[0] == "offers" and len(keys) == 3 and key.isdecimal():
        return f' For a label with a point in it, write [offers."{keys[1]}.{key}"].'
    return suggestion(key, known) or f" The keys here are {', '.join(known)}."


def _tables(kind: Any, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], list[str]]]:
    """Every table of the spec, with its keys. "*" stands for a label or a place in a list."""
    if isinstance(kind, type) and issubclass(kind, BaseModel):
        yield path, list(kind.model_fields)
        for name, field in kind.model_fields.items():
            yield from _tables(field.annotation, (*path, name))
    inside = (*path, "*") if getattr(kind, "__origin__", None) in (list, dict) else path
    for argument in get_args(kind):
        yield from _tables(argument, inside)
