"""When two spellings mean the same label or column, and how to quote them in a message."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from pathlib import Path

_INVISIBLE = re.compile(r"\x1b\[[0-9;]*m|[\x00\u00ad\u200b\u200e\u200f\u2060\ufeff]")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(,\d{3})+")
_NUMERAL = re.compile(r"(?:\+|(-))?0*(\d+)(?:[.,](\d*?)0*)?")


def tidy(text: str) -> str:
    """The text as a person sees it, without stray spaces or invisible characters."""
    # After `, ` a CSV reader takes the quotation marks around a cell as part of it.
    text = _INVISIBLE.sub("", text[2:-1] if text[:2] == ' "' and text[-1] == '"' else text)
    return " ".join(unicodedata.normalize("NFC", text).split())


def short_path(path: Path) -> str:
    """From the current folder where that holds it. Warnings reach reports that are passed on."""
    here = Path.cwd()
    return str(path.relative_to(here) if path.is_relative_to(here) else path)


def label_key(label: str) -> str:
    """Equal for labels that differ only in case, spaces, width or a full stop, or as 5 and 5.0."""
    key = unicodedata.normalize("NFKC", tidy(label)).casefold().replace(" ", "")
    key = key.rstrip(".。") or key
    if _THOUSANDS.fullmatch(key):
        return key.replace(",", "")
    if numeral := _NUMERAL.fullmatch(key):
        sign, whole, fraction = numeral.groups("")
        return f"{sign}{whole}.{fraction}".rstrip(".")
    return key


def name_key(name: str) -> str:
    """Equal for `order_total`, `Order Total` and `orderTotal`."""
    return re.sub(r"[ _\"-]", "", unicodedata.normalize("NFKC", tidy(name)).casefold())


def quoted(text: str, width: int = 40) -> str:
    shown = text if len(text) <= width else text[:width] + "…"
    return '"' + "".join(c if c.isprintable() else repr(c)[1:-1] for c in shown) + '"'


def listed(texts: Sequence[str], most: int = 12) -> str:
    shown = ", ".join(quoted(text) for text in texts[:most])
    return shown + (f" and {len(texts) - most:,} more" if len(texts) > most else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def suggestion(text: str, candidates: Iterable[str]) -> str:
    """A sentence that offers the likely meaning, or nothing."""
    by_key = {name_key(candidate): candidate for candidate in candidates}
    close = get_close_matches(name_key(text), by_key, n=1, cutoff=0.7)
    return f" Did you mean {quoted(by_key[close[0]])}?" if close else ""
