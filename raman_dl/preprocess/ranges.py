"""The contiguous ranges of an axis. No step filters, interpolates or integrates across a gap."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

GAP_STEPS = 5
GAP_WIDTH = 10.0


def gaps(axis: np.ndarray) -> np.ndarray:
    """(p - 1,) whether each step is a gap: over 10 cm-1, and over 5 times the steps around it."""
    steps = np.diff(axis)
    wide = steps > max(GAP_WIDTH, GAP_STEPS * steps.min(initial=np.inf))
    if wide.any():
        around = sliding_window_view(np.pad(steps, 5, mode="reflect"), 11)[wide]
        wide[wide] = steps[wide] > GAP_STEPS * np.median(around, axis=1)
    return wide


def contiguous_ranges(axis: np.ndarray) -> list[slice]:
    edges = [0, *(np.flatnonzero(gaps(axis)) + 1).tolist(), len(axis)]
    return [slice(start, stop) for start, stop in pairwise(edges)]


def by_range(
    process: Callable[[np.ndarray, np.ndarray], np.ndarray], axis: np.ndarray, values: np.ndarray
) -> np.ndarray:
    """Apply ``process(axis, values)``, which keeps the shape, to each contiguous range."""
    parts = [process(axis[part], values[:, part]) for part in contiguous_ranges(axis)]
    return parts[0] if len(parts) == 1 else np.hstack(parts)


def longest_range(axis: np.ndarray) -> int:
    """Points in the longest contiguous range."""
    return max(part.stop - part.start for part in contiguous_ranges(axis))


def spacing(axis: np.ndarray) -> float:
    """The median step, in cm-1."""
    return float(np.median(np.diff(axis)))


def window_points(window: float, axis: np.ndarray) -> int:
    """The odd number of points within half of ``window`` cm-1 of a point, at the median step."""
    return 2 * int(window / 2 / spacing(axis) + 1e-6) + 1
