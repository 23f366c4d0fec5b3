"""A linear first version of the regression."""

from dataclasses import dataclass

import numpy as np

from learners.features import WIDTH
from learners.sample import Sample


@dataclass(frozen=True)
class Surface:
    tables: np.ndarray
    coefficients: np.ndarray
    spread: np.ndarray
    link: str

    def levels(self, codes: np.ndarray) -> np.ndarray:
        out = np.repeat(self.coefficients[0][:, None], codes.shape[1], 1)
        for table, code, row in zip(self.tables, codes, self.coefficients[1:], strict=False):
            out += row[:, None] * table[code]
        return out.clip(1e-4, 1 - 1e-4) if self.link == "logit" else out

    def predict(self, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.levels(codes), np.repeat(self.spread[:, None], codes.shape[1], 1)


def regress(sample: Sample, y: np.ndarray, link: str, offers: int, seed: int) -> Surface:
    tables = np.zeros((len(sample.columns), WIDTH))
    for table, code in zip(tables, sample.codes, strict=True):
        table[:] = np.arange(WIDTH)
        table[:] = (table - table[code].mean()) / (table[code].std() + 1e-9)
    x = np.column_stack(
        [np.ones(len(y)), *(t[c] for t, c in zip(tables, sample.codes, strict=True))]
    )
    ridge = np.diag([1e-6] + [100.0] * len(tables))
    masks = [sample.arm == arm for arm in range(offers + 1)]
    fits = [np.linalg.solve(x[m].T @ x[m] + ridge, x[m].T @ y[m]) for m in masks]
    variance = y.var() * x.shape[1] / (np.array([m.sum() for m in masks]) + 1)
    return Surface(tables, np.column_stack(fits), np.sqrt(variance[1:] + variance[0]), link)
