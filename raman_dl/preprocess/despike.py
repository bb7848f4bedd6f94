"""Cosmic-ray removal that tells a spike from a narrow band by its feet.

Height and width cannot do it: a band 8 cm-1 wide at 2 cm-1 a point is no wider than a spike of
five points. But light passes the slit and a cosmic ray does not, so a band has wings, while a
spike rises straight out of its surroundings.
"""

from dataclasses import dataclass

import numpy as np

from raman_dl.preprocess.ranges import by_range
from raman_dl.preprocess.step import ROUNDING, Step, magnitude

FLANK = 4
"""Points looked at on each side of a run."""
WING_SHARE = np.array([[0.25], [0.1]])
"""The most wing a spike has for its edge, in level and in slope. A Lorentzian only 1.5 points
wide has more."""
POINT_WING_SHARE = np.array([[0.45], [0.3]])
"""The same for a single point, where a band has far more wing than under a longer run."""
NOISE_GAIN = np.array([[1.0], [3**0.5]])
"""How much noisier slopes are than levels."""
NOISE_POINTS = 64
MEDIAN_CURVATURE = 0.6745 * 6**0.5
"""The median absolute second difference of white noise with unit standard deviation."""
PASSES = 4
SHORTEST_RANGE = 12


@dataclass(frozen=True)
class Despike(Step):
    """Replace upward spikes by a parabola fitted to their neighbours. Other points are untouched.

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
        noise = local_noise(cleaned)
        rows: np.ndarray = np.arange(len(cleaned))
        # Taking the top off a spike can leave its shoulders, which the next pass takes.
        for done in range(PASSES):
            part = rows if done else slice(None)
            # A foot of a spike bends by the spike's height. Few other points bend that much.
            sharp = np.diff(cleaned[part], 2) > 1.5 * self.threshold * noise[part, 1:-1]
            found, foot = np.divmod(np.flatnonzero(sharp), sharp.shape[1])
            changed = [
                self._remove(cleaned, rows[found], foot + 1, width, noise, band_points)
                for width in range(min(self.max_points, len(axis) - 2 * FLANK), 0, -1)
            ]
            rows = np.unique(np.concatenate(changed))
            if not len(rows):
                break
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
        rows, start = np.tile(rows, 2), np.concatenate([foot + 1, foot - width])
        inside = (start >= 0) & (start + width <= values.shape[1])
        rows, start = rows[inside], start[inside]
        heights = _heights(_gather(values, rows, start - 1, width + 2))
        high = np.minimum(heights[0], heights[-1]) > self.threshold * noise[rows, start]
        rows, start = rows[high], start[high]
        if len(rows):
            runs = _gather(values, rows, start - FLANK, width + 2 * FLANK)
            spike = _is_spike(runs, noise[rows, start], band_points[start])
            rows, start = rows[spike], start[spike]
            values[rows, start + np.arange(width)[:, None]] = _bridge(runs[:, spike])
        return rows


def local_noise(values: np.ndarray) -> np.ndarray:
    """(n, p) standard deviation of the noise, from the median second difference nearby.

    Shot noise grows with the signal, so each stretch of about 64 points gets its own figure. That
    is rough, so the spectrum's median figure is a floor.
    """
    count, points = values.shape
    stretches = max(1, (points - 2) // NOISE_POINTS)
    length = (points - 2) // stretches
    bends = np.abs(np.diff(values[:, : stretches * length + 2], 2)).reshape(count, -1, length)
    bends.sort()
    # Exact zeros come from padding, clipping or whole counts, and say nothing about the noise,
    # unless they are nearly all there is.
    zeros = np.count_nonzero(bends == 0, axis=2)
    middle = np.where(zeros > 0.75 * length, 0, (zeros + length) // 2)
    noise = np.take_along_axis(bends, middle[..., None], axis=2)[..., 0] / MEDIAN_CURVATURE
    floor = np.maximum(np.median(noise, axis=1), ROUNDING * magnitude(values))
    repeats = np.diff([*range(0, stretches * length, length), points])
    return np.maximum(noise, floor[:, None]).repeat(repeats, axis=1)


def _is_spike(runs: np.ndarray, noise: np.ndarray, narrowest: np.ndarray) -> np.ndarray:
    """(m,) verdicts on (width + 2 FLANK, m) runs; ``narrowest`` is the least band, in points."""
    width, noise = len(runs) - 2 * FLANK, NOISE_GAIN * noise
    edges, wings = _edges_and_wings(runs)
    edge, wing = edges.sum(axis=0), wings.sum(axis=0)
    abrupt = wing < (WING_SHARE if width > 1 else POINT_WING_SHARE) * edge
    # Each side must pass alone too, or a spike's sharp side would condemn the band beside it. A
    # long run has more of a band to lose.
    side_share = 0.6 if width <= 2 else 0.2
    abrupt &= ((edges > 3 * noise) & (wings < side_share * edges + 2.5 * noise)).all(axis=0)

    # A band whose ends stood this high on the run would be at least this wide, and have wings.
    heights = _heights(runs[FLANK - 1 : 1 - FLANK])
    ends = (np.minimum(heights[0], heights[-1]) / heights.max(axis=0)).clip(1e-6, 0.9)
    reach = (width - 1) ** 2 - (width % 2 == 0)  # an even run has no point at its centre
    full_width = np.maximum(narrowest, np.sqrt(reach / -np.log2(ends)))
    # Noise alone moves this comparison by about a third of the margin.
    no_band = wing + 8 * noise < _gaussian_wing_share(full_width, width) * edge

    # With only one side to go by, a slope up to the end of the axis gets the benefit of the doubt.
    sure = (width == 1) | (ends > 0.5) | ~np.isnan(runs[FLANK - 1] + runs[-FLANK])
    step = np.abs(runs[FLANK - 1] - runs[-FLANK]) > heights.max(axis=0)
    return (abrupt & no_band).any(axis=0) & sure & ~step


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

    Both are (2 sides, 2 measures, m). The first measure is the level, which is the less noisy; the
    second is the slope, which also finds a spike on the flank of a band.
    """
    outward = np.stack([runs[FLANK::-1], runs[-FLANK - 1 :]])
    measures = np.stack([outward[:, :-1], outward[:, :-1] - outward[:, 1:]], axis=1)
    wings = np.ptp(measures[:, :, 1:], axis=2)
    edges = np.where(np.isnan(wings), np.nan, measures[:, :, 0] - measures[:, :, 1])
    return _either(edges, edges[::-1]), _either(wings, wings[::-1])


def _gaussian_wing_share(full_width: np.ndarray, width: int) -> np.ndarray:
    """(2, m) wing over edge for Gaussians centred on a run, less a fifth for safety; at most 1."""
    offsets = np.arange(width + 2 * FLANK)[:, None] - (width - 1) / 2 - FLANK
    edges, wings = _edges_and_wings(0.5 ** ((2 * offsets / full_width) ** 2))
    share = np.divide(0.8 * wings[0], edges[0], out=np.sign(wings[0]), where=edges[0] > 0)
    return np.minimum(share, 1)


def _bridge(runs: np.ndarray) -> np.ndarray:
    """(width, m) parabola fitted to the points beside the runs; a line near an end of the axis."""
    width = len(runs) - 2 * FLANK
    beside = np.arange(1, 3 if width <= 2 else 4)  # a longer bridge needs a steadier footing
    anchors = np.concatenate([-beside, width - 1 + beside])
    weights = np.vander(np.arange(width), 3) @ np.linalg.pinv(np.vander(anchors, 3))
    parabola = (weights[:, :, None] * runs[FLANK + anchors]).sum(axis=1)
    return _either(parabola, _chord(runs[FLANK - 1 : 1 - FLANK]))
