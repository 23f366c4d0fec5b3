"""Cells as labels and as yes or no."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from scenarios.campaign.errors import InputError
from scenarios.campaign.tables.bounds import MAX_CATEGORIES
from scenarios.campaign.tables.cells import Column
from scenarios.campaign.tables.formulas import unescape
from scenarios.campaign.tables.spelling import label_key, tidy

_YES = "1 true yes y t ja oui si sí sim wahr vrai verdadero vero waar はい 有 あり 是"
_NO = "0 false no n f nein non não nee falsch faux falso onwaar いいえ 無 なし 否"
YES_NO = dict.fromkeys(_YES.split(), 1.0) | dict.fromkeys(_NO.split(), 0.0)
# What databases, R, pandas and spreadsheets write where a number is missing.
NULL_WORDS = (
    "NA",
    "N/A",
    "n/a",
    "#N/A",
    "<NA>",
    "NaN",
    "nan",
    "NaT",
    "NULL",
    "null",
    "None",
    r"\N",
)
Spellings = tuple[np.ndarray, Sequence[str]]  # each row's code, and each code's text

_ANSWER_SPELLINGS = 200
_PEEK_ROWS = 10_000
NULL_KEYS = frozenset(map(label_key, NULL_WORDS))


def missing_keys(column: Column) -> set[str]:
    return {"", *map(label_key, column.notation.missing)}


def spellings(column: Column) -> Spellings:
    codes, texts = column.distinct
    if len(texts) > MAX_CATEGORIES:
        raise InputError(
            f"{column.place} has {len(texts):,} different values, and the limit is "
            f"{MAX_CATEGORIES:,}. Group them, or use another column."
        )
    return codes, (unescape(texts) if column.notation.escaped else texts).to_pylist()


def read_labels(columns: Sequence[Column], preferred: Iterable[str] = ()) -> pd.Categorical:
    """The columns end to end, with one spelling for each label. An empty cell is ""."""
    return merge_spellings([spellings(column) for column in columns], preferred)


def merge_spellings(pieces: Sequence[Spellings], preferred: Iterable[str] = ()) -> pd.Categorical:
    """Spell each label as preferred, else as most rows do. Row order has no say."""
    keys = [[label_key(text) for text in texts] for _, texts in pieces]
    votes: dict[str, dict[str, int]] = {}
    for (codes, texts), own_keys in zip(pieces, keys, strict=True):
        counts = np.bincount(codes[:_PEEK_ROWS], minlength=len(texts)).tolist()
        # All rows need counting only to choose between spellings, or to find one that none has.
        if len(pieces) > 1 or len(set(own_keys)) < len(texts) or not all(counts):
            counts = np.bincount(codes, minlength=len(texts)).tolist()
        for key, text, count in zip(own_keys, texts, counts, strict=True):
            if count:
                ballot = votes.setdefault(key, {})
                spelling = re.sub(r"^(-?\d+)\.0+$", r"\1", tidy(text))
                ballot[spelling] = ballot.get(spelling, 0) + count
    chosen = {label_key(label): label for label in preferred}
    order = {key: code for code, key in enumerate(sorted(votes))}
    names = [chosen.get(key, max(sorted(votes[key]), key=votes[key].__getitem__)) for key in order]
    recoded = [
        recode(codes, [order.get(key, -1) for key in own_keys])
        for (codes, _), own_keys in zip(pieces, keys, strict=True)
    ]
    return categorical(np.concatenate(recoded), names)


def recode(codes: np.ndarray, new_codes: Sequence[int]) -> np.ndarray:
    narrowest = np.min_scalar_type(-max(new_codes, default=0) - 2)
    return np.array(new_codes, dtype=narrowest).take(codes)


def categorical(codes: np.ndarray, names: Sequence[str]) -> pd.Categorical:
    return pd.Categorical.from_codes(codes, pd.Index(names, dtype="str"), validate=False)


def read_answers(column: Column) -> np.ndarray:
    """1 for yes, 0 for no, NaN for missing, and infinity for anything else."""
    codes, texts = column.distinct
    known = YES_NO | dict.fromkeys(NULL_KEYS | missing_keys(column), np.nan)
    answers = np.full(len(texts), np.inf)
    answers[:_ANSWER_SPELLINGS] = [
        known.get(label_key(re.sub(r"[eE]\+?0+$", "", text)), np.inf)
        for text in texts[:_ANSWER_SPELLINGS].to_pylist()
    ]
    return answers.take(codes)


def read_flags(column: Column) -> np.ndarray:
    """True for yes. An empty cell is no, as in a column where only some rows are ticked."""
    answers = read_answers(column)
    column.refuse(np.isinf(answers), "neither yes nor no", "Write yes or no, or 1 or 0")
    column.note("with no value, read as no", np.isnan(answers).sum())
    return answers == 1
