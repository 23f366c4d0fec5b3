"""The apostrophe that keeps a CSV cell from running as a spreadsheet formula, on and off."""

import pyarrow.compute as pc

from scenarios.campaign.tables.raw_text import Texts, starts_with_any

# Apostrophes already in front count too, or taking one off could not be told from leaving it on.
_FORMULA = r"^'*[=@\t\r+-]"
_NUMBER = r"^'*[+-](?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?$"


def escape(texts: Texts) -> Texts:
    """The same object if no text needs an apostrophe."""
    if not starts_with_any(texts, b"'=@\t\r+-") or not pc.any(risky := _risky(texts)).as_py():
        return texts
    return pc.if_else(risky, pc.utf8_replace_slice(texts, 0, 0, "'"), texts)


def unescape(texts: Texts) -> Texts:
    if not starts_with_any(texts, b"'"):
        return texts
    escaped = pc.and_(pc.starts_with(texts, "'"), _risky(texts))
    return pc.if_else(escaped, pc.utf8_slice_codeunits(texts, 1), texts)


def _risky(texts: Texts) -> Texts:
    formula = pc.match_substring_regex(texts, _FORMULA)
    return pc.and_not(formula, pc.match_substring_regex(texts, _NUMBER))
