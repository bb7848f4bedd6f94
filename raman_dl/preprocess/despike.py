"""Cosmic-ray removal that tells a spike from a narrow band by its feet.

Height and width cannot do it: a band 8 cm-1 wide at 2 cm-1 a point is no wider than a spike of
five points. But light passes the slit and a cosmic ray does not, so a band has wings, while a
spike rises straight out of its surroundings.
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from raman_dl.preprocess.ranges import by_range
from raman_dl.preprocess.step import ROUNDING, Step, magnitude

FLANK = 4
"""Points looked at on each side of a run."""
WING_SHARE = np.array([[0.3], [0.25]])
"""The most wing a spike has for its edge, in level and in slope. A Lorentzian only 1.5 points
wide has more."""
WING_NOISE = np.array([[8.0], [14.0]])
"""About three standard deviations of (edge - wing), in level and in slope, in units of noise."""
SQUARE_EDGE = 0.7
"""A run of three or more points whose ends reach this share of its height is flat-topped."""
NOISE_POINTS = 64
PASSES = 4
SHORTEST_RANGE = 12
MEDIAN_CURVATURE = 0.6745 * 6**0.5
"""The median absolute second difference of white noise with unit standard deviation."""


@dataclass(frozen=True)
class Despike(Step):
    """Replace upward spikes by a cubic through their neighbours. Other points are untouched.

    Run it on native pixels: interpolation and smoothing give a spike wings.

    Args:
        threshold: a spike's ends stand this many noise standard deviations above its neighbours.
        max_points: the widest spike, in native points.
        narrowest_band: full width at half maximum, in cm-1. On a coarse axis a real band has
            hardly any wings, so whatever could be a Gaussian this wide is kept.
    """

    name = "despike"
    threshold: float = 5.0
    max_points: int = 5
    narrowest_band: float = 8.0

    def __post_init__(self) -> None:
        self._require_positive("threshold", "narrowest_band")
        self._require_whole("max_points", 1, 15)

    def __call__(self, axis: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return axis, by_range(self._despike, axis, values)

    def _despike(self, axis: np.ndarray, values: np.ndarray) -> np.ndarray:
        cleaned = np.array(values, order="C")
        if len(axis) < SHORTEST_RANGE:
            return cleaned
        band_points = self.narrowest_band / np.gradient(axis)
        curvature = np.diff(cleaned, 2)
        sampled = curvature[:, :: max(1, len(axis) // (2 * NOISE_POINTS))]
        noise = np.maximum(noise_level(sampled), ROUNDING * magnitude(cleaned))
        rows = np.arange(len(cleaned))
        # Taking the top off a spike can leave its shoulders, which the next pass takes.
        for _ in range(PASSES):
            sharp = curvature > 1.5 * self.threshold * noise[rows, None]
            found, foot = np.divmod(np.flatnonzero(sharp), sharp.shape[1])
            changed = [
                self._remove(cleaned, rows[found], foot + 1, width, noise, band_points)
                for width in range(1, min(self.max_points, len(axis) - 2 * FLANK) + 1)
            ]
            rows = np.unique(np.concatenate(changed))
            if not len(rows):
                break
            curvature = np.diff(cleaned[rows], 2)
        return cleaned

    def _remove(
        self,
        values: np.ndarray,
        rows: np.ndarray,
        foot: np.ndarray,
        width: int,
        noise: np.ndarray,
        band_points: np.ndarray,
    ) -> np.ndarray:
        """Mend, in place, the spikes of one width that adjoin these feet; return their rows."""
        points = values.shape[1]
        rows, start = np.tile(rows, 2), np.concatenate([foot + 1, foot - width])
        inside = (start >= 0) & (start + width <= points)
        rows, start = rows[inside], start[inside]
        standing = _heights(_gather(values, rows, start - 1, width + 2))
        high = np.minimum(standing[0], standing[-1]) > self.threshold * noise[rows]
        rows, start, standing = rows[high], start[high], standing[:, high]

        runs = _gather(values, rows, start - FLANK, width + 2 * FLANK)
        edge, wing = _edges_and_wings(runs)
        abrupt = wing < WING_SHARE * edge
        kept = abrupt.any(axis=0)
        if not kept.any():
            return rows[kept]
        rows, start = rows[kept], start[kept]
        runs, standing, edge, wing, abrupt = (
            each[:, kept] for each in (runs, standing, edge, wing, abrupt)
        )

        # Shot noise grows with the signal, so the spectrum's overall noise is only a floor.
        level = np.maximum(noise[rows], _noise_around(values, rows, start))
        ends = np.minimum(standing[0], standing[-1])
        square = (width >= 3) & (ends >= SQUARE_EDGE * standing.max(axis=0))
        band_share = np.where(square, 1, _gaussian_wing_share(band_points[start], width))
        no_band = wing + WING_NOISE * level < band_share * edge
        spike = (abrupt & no_band).any(axis=0) & (ends > self.threshold * level)
        rows, start = rows[spike], start[spike]
        values[rows, start + np.arange(width)[:, None]] = _bridge(runs[:, spike])
        return rows


def _gather(values: np.ndarray, rows: np.ndarray, start: np.ndarray, length: int) -> np.ndarray:
    """(length, m) consecutive points from each start; NaN beyond the ends of the axis."""
    points = values.shape[1]
    columns = start + np.arange(length)[:, None]
    taken = values.take(rows * points + columns, mode="clip")
    taken[(columns < 0) | (columns >= points)] = np.nan
    return taken


def _either(wanted: np.ndarray, other: np.ndarray) -> np.ndarray:
    """At an end of the axis one side of a run is missing, and the other stands in for it."""
    return np.where(np.isnan(wanted), other, wanted)


def _chord(runs: np.ndarray) -> np.ndarray:
    """(width, m) straight line between the first and last of (width + 2, m) points."""
    left, right = _either(runs[0], runs[-1]), _either(runs[-1], runs[0])
    along = np.arange(1, len(runs) - 1, dtype=runs.dtype)[:, None] / (len(runs) - 1)
    return left + along * (right - left)


def _heights(runs: np.ndarray) -> np.ndarray:
    return runs[1:-1] - _chord(runs)


def _edges_and_wings(runs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How far runs jump at their ends, and how much the three points beyond each end vary.

    Both are (2, m), summed over the two sides. Row 0 measures the level, which is the less noisy;
    row 1 the slope, which also finds a spike on the flank or the top of a band.
    """
    sides = []
    for outward in (runs[FLANK::-1], runs[-FLANK - 1 :]):
        measures = np.stack([outward[:-1], outward[:-1] - outward[1:]])
        wing = np.ptp(measures[:, 1:], axis=1)
        sides.append(np.stack([measures[:, 0] - measures[:, 1] + 0 * wing, wing]))
    left, right = _either(sides[0], sides[1]), _either(sides[1], sides[0])
    edge, wing = left + right
    return np.where(np.minimum(left[0], right[0]) > 0, edge, 0), wing


def _gaussian_wing_share(full_width: np.ndarray, width: int) -> np.ndarray:
    """(2, m) wing over edge for Gaussians centred on a run, less a fifth for safety; at most 1."""
    offsets = np.arange(width + 2 * FLANK)[:, None] - (width - 1) / 2 - FLANK
    edge, wing = _edges_and_wings(0.5 ** ((2 * offsets / full_width) ** 2))
    share = np.divide(0.8 * wing, edge, out=(wing > 0).astype(float), where=edge > 0)
    return np.minimum(share, 1)


def _bridge(runs: np.ndarray) -> np.ndarray:
    """(width, m) cubic through two points on each side of the runs; a line near an end."""
    width = len(runs) - 2 * FLANK
    anchors = np.array([-2, -1, width, width + 1])
    weights = np.vander(np.arange(width), 4) @ np.linalg.inv(np.vander(anchors, 4))
    cubic = (weights[:, :, None] * runs[FLANK + anchors]).sum(axis=1)
    return _either(cubic, _chord(runs[FLANK - 1 : 1 - FLANK]))


def noise_level(curvature: np.ndarray) -> np.ndarray:
    """(n,) noise standard deviation from (n, k) second differences.

    Exact zeros come from padding, clipping or whole counts, and are left out of the median,
    unless they are nearly all there is.
    """
    ordered = np.sort(np.abs(curvature), axis=1)
    count = ordered.shape[1]
    zeros = np.count_nonzero(ordered == 0, axis=1)
    middle = np.where(zeros > 0.75 * count, 0, (zeros + count) // 2)
    return ordered[np.arange(len(ordered)), middle] / MEDIAN_CURVATURE


def _noise_around(values: np.ndarray, rows: np.ndarray, centre: np.ndarray) -> np.ndarray:
    length = min(NOISE_POINTS, values.shape[1])
    start = np.clip(centre - length // 2, 0, values.shape[1] - length)
    return noise_level(np.diff(sliding_window_view(values, length, axis=1)[rows, start], 2))
