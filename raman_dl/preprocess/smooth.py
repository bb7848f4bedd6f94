"""Savitzky-Golay smoothing and derivatives, on even and uneven axes."""

import math
from dataclasses import dataclass
from functools import lru_cache, reduce
from typing import NamedTuple

import numpy as np
from numpy.polynomial import legendre, polynomial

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
        for inputs, outputs, (*first, last) in _tiles(self, axis.astype(np.float64).tobytes()):
            np.matmul(reduce(np.matmul, first, varying[:, inputs]), last, out=result[:, outputs])
        if self.derivative == 0:
            result += offset
            return result
        # The derivative of a ramp is flat, and later scaling must not find rounding noise in it.
        width = (self.points or 0) * np.ptp(axis) / len(axis) or self.window
        rounding = ROUNDING * magnitude(values) * (2 * self.order / width) ** self.derivative
        constant = np.ptp(result, axis=1) <= rounding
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


class _Tile(NamedTuple):
    """A piece of the filter: ``outputs = inputs @ factors[0] @ factors[1] ...``"""

    inputs: slice
    outputs: slice
    factors: tuple[np.ndarray, ...]


@lru_cache(maxsize=8)
def _tiles(step: SavitzkyGolay, axis_bytes: bytes) -> list[_Tile]:
    axis = np.frombuffer(axis_bytes)
    start, stop = step._windows(axis)
    head = np.count_nonzero(start == 0)
    tail = max(head, np.count_nonzero(stop < len(axis)))
    ends = (slice(0, stop[0]), slice(0, head)), (slice(start[-1], None), slice(tail, None))
    tiles = [_Tile(used, made, _one_fit(axis[used], axis[made], step)) for used, made in ends]
    known: dict[bytes, np.ndarray] = {}  # on an even axis, all inner tiles are one array
    for first in range(head, tail, TILE):
        outputs = slice(first, min(first + TILE, tail))
        low, high = start[first], stop[outputs].max()
        local = axis[low:high] - axis[low], axis[outputs] - axis[low]
        bounds = start[outputs] - low, stop[outputs] - low
        key = np.concatenate([*local, *bounds]).round(6).tobytes()
        if key not in known:
            known[key] = _moving_fits(*local, *bounds, step)
        tiles.append(_Tile(slice(low, high), outputs, (known[key],)))
    return tiles


def _one_fit(
    inputs: np.ndarray, outputs: np.ndarray, step: SavitzkyGolay
) -> tuple[np.ndarray, ...]:
    """(inputs, terms) and (terms, outputs) factors: fit a polynomial, then evaluate it."""
    order = min(step.order, len(inputs) - 1)
    middle, half = (inputs[0] + inputs[-1]) / 2, max(np.ptp(inputs) / 2, 1e-9)
    fit = np.linalg.pinv(legendre.legvander((inputs - middle) / half, order)).T
    derived = legendre.legder(np.eye(order + 1), step.derivative, scl=1 / half)
    evaluate = legendre.legval((outputs - middle) / half, derived)
    return fit.astype(np.float32), evaluate.astype(np.float32)


def _moving_fits(
    inputs: np.ndarray,
    outputs: np.ndarray,
    start: np.ndarray,
    stop: np.ndarray,
    step: SavitzkyGolay,
) -> np.ndarray:
    """(inputs, outputs) weights: each output's fit to ``inputs[start:stop]``, evaluated there."""
    index = np.arange(len(inputs))
    inside = (index >= start[:, None]) & (index < stop[:, None])
    width = np.maximum(inputs[stop - 1] - inputs[start], 1e-9)[:, None]
    powers = polynomial.polyvander((inputs - outputs[:, None]) / width, step.order)
    coefficient = np.linalg.pinv(powers * inside[..., None])[:, step.derivative]
    scaled = coefficient * math.factorial(step.derivative) / width**step.derivative
    return np.ascontiguousarray((scaled * inside).T, dtype=np.float32)
