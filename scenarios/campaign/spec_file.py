"""Read campaign.toml as people type and save it."""

import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from scenarios.campaign.errors import InputError, Problems
from scenarios.campaign.spec import Campaign
from scenarios.campaign.spec_errors import validated
from scenarios.campaign.tables.bounds import MAX_SPEC_BYTES
from scenarios.campaign.tables.spelling import quoted

_NUMBER_TABLES = ("economics", "offers", "plan", "design", "scenarios")
_LABEL_KEYS = {"one_of", "none_of", "value", "offer", "column", "traits"}
_SHARE_KEYS = {
    *("margin", "redemption", "min_roi", "confidence", "holdout", "explore", "effect_scale"),
    *("min_share", "max_share", "baseline_rate", "effect", "power"),
}
_PLAIN_NUMBER = re.compile(r"\s*([-+]?(?:\d+\.?\d*|\.\d+))\s*(%?)\s*")
_MAY_BE_THOUSANDS = re.compile(r"[1-9]\d{0,2}\.\d\d0")
_WRITTEN_NUMBER = re.compile(r"\s*[-$€£¥￥]*\s*\d[\d., ]*[$€£円元%]?\s*")
# The first that matches a line which TOML refuses names the cause.
_SLIPS = {
    r"^\s*```": "Remove the code fence",
    r"[“”„‘’«»＂]": 'Replace the curly quotation marks with straight ones (")',
    r"[\u00a0\u3000\u200b]": "Replace the no-break or full-width space with a plain one",
    r"[＝，［］]": "Replace the full-width punctuation with plain =, [, ] or a comma",
    r'"[^"]*\\': "Write the path with forward slashes, or between single quotes: 'C:\\data\\a.csv'",
    r"=\s*-?[\d.]+\s*%": "Write a share as 0.35, and percent_off as 10, with no percent sign",
    r"=\s*-?\d+[, ]\d": "Write the number with no thousands separator and a decimal point: 10000.5",
    r"=\s*([$€£¥￥]|[\d.]+\s*[$€£円元k])": "Write the number alone, with no currency sign or unit",
    r"=\s*-?\.\d": "Write a 0 before the decimal point",
    r"=\s*(True|False|TRUE|FALSE|yes|no)\s*(#|$)": "Write true or false, in lower case",
    r"=\s*\d+[/.]\d+[/.]\d+": "Write the date as 2025-03-01",
    r"=\s*(#|$)": "Give it a value, or remove the line",
    r'^\s*\[[^"\]]*([^\w.\s"\]\[-]|\w\s+\w|[^\x00-\x7f])': 'Quote the label: [offers."10% off"]',
    r"=\s*\[?\s*[^\W\d]": "Put text in quotation marks",
    r"^[^=]*\w\s*:": "Write key = value, with an equals sign",
}


def read_spec(path: Path) -> Campaign:
    """Paths in the result are absolute, resolved from the spec's own folder."""
    path = Path(path)
    mapping = _parse_toml(_read_text(path), str(path))
    data = mapping.get("data")
    for key in ("history", "customers"):
        if isinstance(data, dict) and key in data:
            data[key] = _resolved(data[key], path, key)
    return parse_spec(mapping, str(path))


def parse_spec(mapping: Mapping[str, Any], source: str) -> Campaign:
    """`source` names the spec in messages."""
    problems = Problems()
    spec = {
        key: _with_numbers(value, (key,), source, problems) if key in _NUMBER_TABLES else value
        for key, value in mapping.items()
    }
    with problems.gathering():
        campaign = validated(Campaign, spec, source)
    problems.raise_any()
    return campaign


def _read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_SPEC_BYTES or path.suffix.lower() in (".csv", ".xlsx"):
            raise InputError(
                f"{path} is not a spec, which is a TOML file of at most {MAX_SPEC_BYTES:,} bytes. "
                "To draft one from a history, use `liftplan init`."
            )
        return path.read_text(encoding="utf-8-sig")
    except UnicodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None
    except OSError as error:
        raise InputError(
            f"{path} can't be read: {error.strerror}. Name a spec such as campaign.toml, or draft "
            "one with `liftplan init`."
        ) from None


def _parse_toml(text: str, source: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text, parse_float=_float)
    except RecursionError:
        raise InputError(f"{source} nests its lists too deeply. Flatten them.") from None
    except ValueError as error:
        reason, _, place = str(error).partition(" (at ")
        lines = text.rstrip().split("\n")
        number = int(found[1]) if (found := re.match(r"line (\d+)", place)) else len(lines)
        line = lines[min(number, len(lines)) - 1]
        remedy = next((fix for slip, fix in _SLIPS.items() if re.search(slip, line)), None)
        if reason.startswith("Cannot"):
            remedy = "It is given twice. Keep one"
        raise InputError(
            f"{source}, line {number} ({line.strip()[:80]}) is not valid TOML. "
            f"{remedy or reason + '. Check its quotation marks, commas and brackets'}."
        ) from None


def _float(text: str) -> float | str:
    """10.000 stays text for now: to much of the world it is ten thousand."""
    return text if _MAY_BE_THOUSANDS.fullmatch(text) else float(text)


def _resolved(value: Any, spec: Path, key: str) -> Any:
    if isinstance(value, list):
        return [_resolved(one, spec, key) for one in value]
    if not isinstance(value, str):
        return value
    if not value.strip() or re.search(r"[\x00-\x1f]", value):
        raise InputError(
            f"{spec}: data.{key} is {quoted(value)}, which is not a path. Between double quotes "
            "\\n and \\t are control characters: write paths with forward slashes."
        )
    return (spec.parent / Path(value.strip().replace("\\", "/")).expanduser()).absolute()


def _with_numbers(value: Any, keys: tuple[str, ...], source: str, problems: Problems) -> Any:
    """Numbers in quotation marks as numbers. Left as text, they would pass for column names."""
    key = keys[-1].rpartition(".")[2]
    if key in _LABEL_KEYS and keys[:-1] != ("offers",):
        return value
    if isinstance(value, Mapping):
        return {k: _with_numbers(v, (*keys, str(k)), source, problems) for k, v in value.items()}
    if isinstance(value, list):
        return [_with_numbers(one, keys, source, problems) for one in value]
    if not isinstance(value, str) or not _WRITTEN_NUMBER.fullmatch(value):
        return value
    place = f"{source}: {'.'.join(keys)}"
    if _MAY_BE_THOUSANDS.fullmatch(value) and key not in _SHARE_KEYS | {"percent_off"}:
        meanings = f"{value.replace('.', '')} or {float(value):g}"
        problems.add(f"{place} is {value}, which could mean {meanings}. Write one of those.")
    plain = _PLAIN_NUMBER.fullmatch(value)
    if plain and plain[2] and key in _SHARE_KEYS:
        return float(f"{plain[1]}e-2")
    if plain and (not plain[2] or key == "percent_off"):
        return float(plain[1])
    problems.add(
        f"{place} is {quoted(value)}. Write the number alone, such as 10000.5, "
        "with no quotation marks, sign or thousands separator."
    )
    return 1
