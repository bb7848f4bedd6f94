"""Steps that rescale each spectrum."""

from dataclasses import dataclass

import numpy as np

from raman_dl.preprocess.step import Step


@dataclass(frozen=True)
class SNV(Step):
    """Standard normal variate: zero mean and unit spread. A flat spectrum becomes zeros."""

    name = "snv"

    def __call__(self, axis: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        centred = values - values.mean(axis=1, keepdims=True, dtype=np.float64)
        spread = centred.std(axis=1, keepdims=True)
        flat = spread <= 1e-6 * np.abs(values).max(axis=1, keepdims=True)
        return axis, centred / np.where(flat, np.inf, spread)
