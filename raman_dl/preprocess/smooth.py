"""Savitzky-Golay smoothing and derivatives, on even and uneven axes."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from raman_dl.errors import RamanError
from raman_dl.preprocess.ranges import by_range, longest_range, spacing, window_points
from raman_dl.preprocess.step import ROUNDING, Step, magnitude

TILE = 32
"""Output points for each matrix product: the filter is a band matrix, applied in dense pieces."""


@dataclass(frozen=True)
class SavitzkyGolay(Step):
    """Replace each point by a polynomial fitted around it (Savitzky and Golay, 1964).

    The fit is made in cm-1, so it is right on an uneven axis. On an even one it equals
    ``scipy.signal.savgol_filter`` with ``mode="interp"``.

    Args:
        window: full width in cm-1.
        points: full width as an odd number of native points; it replaces ``window``.
        order: of the polynomial. Orders 0 and 1 give a moving mean.
        derivative: 0 smooths; k gives the k-th derivative, per (cm-1)^k.
    """

    name = "savgol"
    window: float = 18.0
    points: int | None = None
    order: int = 3
    derivative: int = 0

    def __post_init__(self) -> None:
        self._require_positive("window")
        self._require_whole("order", 0, 8)
        self._require_whole("derivative", 0, self.order)
        if self.points is not None:
            self._require_whole("points", self.order + 1, 100_001)
            self._require("points", self.points % 2 == 1, "an odd number: even ones shift bands")

    def __call__(self, axis: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        points = self.points or window_points(self.window, axis)
        if points <= self.order:
            least = (self.order // 2 + 1) * 2 * spacing(axis)
            raise RamanError(
                f"A Savitzky-Golay window of {self.window:g} cm-1 holds {points} of these points, "
                f"too few for order {self.order}. Widen it to {math.ceil(least)} cm-1 or more."
            )
        if points > longest_range(axis):
            raise RamanError(
                f"The Savitzky-Golay window holds {points} points, but the spectra have only "
                f"{longest_range(axis)} in a row. Narrow the window, or crop after smoothing."
            )
        return axis, by_range(self._filter, axis, values)

    def _filter(self, axis: np.ndarray, values: np.ndarray) -> np.ndarray:
        # Without its offset a flat spectrum is exactly zero, and a high one keeps its digits.
        offset = values[:, :1]
        varying, result = values - offset, np.empty(values.shape, values.dtype)
        tiles, gain = _tiles(self, axis.astype(np.float64).tobytes())
        for inputs, outputs, weights in tiles:
            np.matmul(varying[:, inputs], weights, out=result[:, outputs])
        if self.derivative == 0:
            result += offset
            return result
        constant = np.ptp(result, axis=1) <= ROUNDING * gain * magnitude(values)
        result[constant] = result[constant].mean(axis=1, keepdims=True)
        return result

    def _windows(self, axis: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(p,) start and stop of each point's window. Points near an end share its last one."""
        index, half = np.arange(len(axis)), (self.points or self.order + 1) // 2
        start, stop = index - half, index + half + 1
        if self.points is None:
            reach = self.window / 2 * (1 + 1e-6)
            start = np.minimum(start, np.searchsorted(axis, axis - reach))
            stop = np.maximum(stop, np.searchsorted(axis, axis + reach, side="right"))
        start, stop = start.clip(min=0), stop.clip(max=len(axis))
        stop[start == 0] = stop[start == 0].max()
        start[stop == len(axis)] = start[stop == len(axis)].min()
        return start, stop


@lru_cache(maxsize=8)
def _tiles(
    step: SavitzkyGolay, axis_bytes: bytes
) -> tuple[list[tuple[slice, slice, np.ndarray]], float]:
    """The filter as (inputs, outputs, weights) pieces, and how much it amplifies rounding."""
    axis = np.frombuffer(axis_bytes)
    start, stop = step._windows(axis)
    tiles = []
    known: dict[bytes, np.ndarray] = {}  # on an even axis, all inner tiles are one array
    for first in range(0, len(axis), TILE):
        outputs = slice(first, first + TILE)
        low, high = start[outputs].min(), stop[outputs].max()
        local = axis[low:high] - axis[low], axis[outputs] - axis[low]
        bounds = start[outputs] - low, stop[outputs] - low
        key = np.concatenate([*local, *bounds]).round(8).tobytes()
        if key not in known:
            known[key] = _weights(*local, *bounds, step.order, step.derivative)
        tiles.append((slice(low, high), outputs, known[key]))
    return tiles, max(float(np.abs(weights).sum(axis=0).max()) for weights in known.values())


def _weights(
    inputs: np.ndarray,
    outputs: np.ndarray,
    start: np.ndarray,
    stop: np.ndarray,
    order: int,
    derivative: int,
) -> np.ndarray:
    """(inputs, outputs) weights: each output's fit to ``inputs[start:stop]``, evaluated there."""
    index = np.arange(len(inputs))
    inside = (index >= start[:, None]) & (index < stop[:, None])
    width = np.maximum(inputs[stop - 1] - inputs[start], 1e-9)[:, None]
    offsets = (inputs - outputs[:, None]) / width
    powers = np.polynomial.polynomial.polyvander(offsets, order) * inside[..., None]
    coefficient = np.linalg.pinv(powers)[:, derivative]
    scaled = coefficient * math.factorial(derivative) / width**derivative
    return np.ascontiguousarray((scaled * inside).T, dtype=np.float32)
