"""Steps that change the wavenumber axis."""

from dataclasses import dataclass

import numpy as np

from raman_dl.errors import RamanError
from raman_dl.preprocess.step import Step
from raman_dl.spectra import Spectra


@dataclass(frozen=True)
class Crop(Step):
    """Keep ``low`` to ``high`` cm-1 inclusive, with half a step of tolerance."""

    name = "crop"
    low: float
    high: float

    def __call__(self, axis: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        slack = np.median(np.diff(axis)) / 2
        kept = (axis >= self.low - slack) & (axis <= self.high + slack)
        if kept.sum() < 2:
            raise RamanError(
                f"The crop {self.low:g}-{self.high:g} cm-1 lies outside the axis, which covers "
                f"{axis[0]:g}-{axis[-1]:g} cm-1. Choose a range inside it."
            )
        return axis[kept], values[:, kept]


@dataclass(frozen=True)
class Resample(Step):
    """Interpolate linearly onto an even grid, ``spacing`` cm-1 apart, inside the axis."""

    name = "resample"
    spacing: float = 2.0

    def __call__(self, axis: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        first, last = np.ceil(axis[0] / self.spacing), np.floor(axis[-1] / self.spacing)
        grid = np.arange(first, last + 1) * self.spacing
        return grid, interpolate(axis, values, grid)


def interpolate(axis: np.ndarray, values: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Linear interpolation of (n, p) values; targets beyond an end take the end's value."""
    position = np.interp(target, axis, np.arange(len(axis)))
    left = np.minimum(position.astype(np.int64), len(axis) - 2)
    weight = (position - left).astype(values.dtype)
    return values[:, left] * (1 - weight) + values[:, left + 1] * weight


def onto_axis(spectra: Spectra, target: np.ndarray) -> Spectra:
    """Put in-memory spectra on another axis, which they must cover to within one of its steps."""
    axis = spectra.wavenumber
    if np.array_equal(axis, target):
        return spectra
    if axis[0] > target[1] or axis[-1] < target[-2]:
        raise RamanError(
            f"The spectra cover {axis[0]:g}-{axis[-1]:g} cm-1, but {target[0]:g}-{target[-1]:g} "
            "cm-1 is needed. Measure that range, or train on a narrower one with data.region."
        )
    return spectra.replace(
        wavenumber=target, intensity=interpolate(axis, spectra.intensity, target)
    )
