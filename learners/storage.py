"""Dataclasses of arrays as JSON values, exactly and without pickle."""

import base64
from collections.abc import Iterable
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np


def to_json(value: Any) -> Any:
    if is_dataclass(value):
        parts = {field.name: to_json(getattr(value, field.name)) for field in fields(value)}
        return {"type": type(value).__name__, "fields": parts}
    if isinstance(value, np.ndarray):
        data = base64.b64encode(value.tobytes()).decode()
        return {"dtype": value.dtype.str, "shape": list(value.shape), "data": data}
    if isinstance(value, tuple):
        return [to_json(item) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def from_json(value: Any, types: Iterable[type]) -> Any:
    """The inverse of `to_json`. It builds no class but those in `types`."""
    if isinstance(value, list):
        return tuple(from_json(item, types) for item in value)
    if not isinstance(value, dict):
        return value
    if "dtype" in value:
        flat = np.frombuffer(base64.b64decode(value["data"]), value["dtype"])
        return flat.reshape(value["shape"]).copy()
    build = {kind.__name__: kind for kind in types}[value["type"]]
    return build(**{name: from_json(part, types) for name, part in value["fields"].items()})
