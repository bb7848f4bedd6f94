"""Wavenumber calibration from the peaks of a standard."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.polynomial import Polynomial

from raman_dl.errors import RamanError, listing
from raman_dl.preprocess.baseline import Morphological
from raman_dl.preprocess.despike import Despike, local_noise
from raman_dl.preprocess.step import Step, is_number, magnitude
from raman_dl.spectra import Spectra

# Lines in cm-1. The three compounds are Raman shift standards of ASTM E1840.
# fmt: off
STANDARDS = {
    "polystyrene": (620.9, 795.8, 1001.4, 1031.8, 1155.3, 1450.5, 1583.1, 1602.3, 2852.4, 2904.5,
                    3054.3),
    "paracetamol": (213.3, 329.2, 390.9, 465.1, 504.0, 651.6, 710.8, 797.2, 834.5, 857.9, 968.7,
                    1105.5, 1168.5, 1236.8, 1278.5, 1323.9, 1371.5, 1515.1, 1561.5, 1648.4, 2931.1,
                    3064.6, 3102.4, 3326.6),
    "cyclohexane": (384.1, 426.3, 801.3, 1028.3, 1157.6, 1266.4, 1444.4, 2664.4, 2852.9, 2923.8,
                    2938.3),
    "silicon": (520.7,),
}
# fmt: on
MATCH_WITHIN = 3.0
"""cm-1 from the fitted correction within which a peak counts as a line of the standard."""
LEAST_MATCHED, LEAST_HEIGHT = 0.4, 0.6
"""Shares of the lines, and of the height of as many strongest peaks, that must be paired."""
RAYLEIGH_EDGE = 100.0


@dataclass(frozen=True)
class Calibrate(Step):
    """Move the axis so that peaks seen at ``observed`` cm-1 come to lie at ``expected``.

    The correction is a least-squares polynomial, held constant beyond the outermost peaks.
    Intensities stay on their pixels.

    Args:
        order: 0 shifts, 1 also stretches. By default 0 for one or two peaks, 1 for up to five,
            and 2 for more.
    """

    name = "calibrate"
    observed: tuple[float, ...]
    expected: tuple[float, ...]
    order: int | None = None

    def __post_init__(self) -> None:
        self._store_numbers("observed", "expected")
        count = len(self.observed)
        self._require("observed", 0 < count == len(set(self.observed)), "distinct peak positions")
        self._require("expected", len(self.expected) == count, "one for each observed peak")
        if self.order is not None:
            self._require_whole("order", 0, min(count - 1, 5))

    @classmethod
    def from_standard(
        cls,
        spectra: Spectra,
        standard: str | Sequence[float],
        order: int | None = None,
        max_shift: float = 15.0,
    ) -> Calibrate:
        """Find a standard's lines in its measured spectra, which are despiked and averaged.

        Args:
            standard: a name in `STANDARDS`, or the true positions of its lines in cm-1.
            max_shift: the largest error of the axis to look for, in cm-1.
        """
        if not (is_number(max_shift) and max_shift > 0):
            raise RamanError(f"max_shift is {max_shift!r}. Give a number of cm-1 above 0.")
        axis, lines = spectra.wavenumber, _lines(standard)
        lines = lines[(lines > axis[0]) & (lines < axis[-1])]
        peaks, heights = _peaks(spectra)
        found, matched = _match(peaks, heights, lines, max_shift)
        # Any spectrum has some peak near a line or two; the standard's are also its strong ones.
        strongest = np.sort(heights[peaks > min([RAYLEIGH_EDGE, *(lines - max_shift)])])[::-1]
        strong = heights[found].sum() > LEAST_HEIGHT * strongest[: len(lines)].sum()
        if len(found) < LEAST_MATCHED * len(lines) or not strong:
            raise RamanError(
                f"The spectrum does not look like the standard: of its {len(lines)} lines on this "
                f"axis, too few have a strong peak within {max_shift:g} cm-1. Check the file and "
                "the standard's name, raise max_shift, or list the observed and expected peaks."
            )
        return cls(tuple(peaks[found]), tuple(lines[matched]), order)

    @property
    def residuals(self) -> np.ndarray:
        """cm-1 by which each peak still misses its line."""
        return self.corrected(np.array(self.observed)) - self.expected

    def corrected(self, wavenumber: np.ndarray) -> np.ndarray:
        observed = np.array(self.observed)
        order = min(len(observed) // 3, 2) if self.order is None else self.order
        domain = observed.min() - 1, observed.max() + 1
        correction = Polynomial.fit(observed, self.expected - observed, order, domain)
        return wavenumber + correction(wavenumber.clip(observed.min(), observed.max()))

    def __call__(self, axis: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        corrected = self.corrected(axis)
        if np.any(np.diff(corrected) <= 0):
            raise RamanError(
                "The calibration folds the axis back on itself. Check that the observed and "
                "expected peaks are in the same order, or lower the order."
            )
        return corrected, values


def _lines(standard: str | Sequence[float]) -> np.ndarray:
    lines = STANDARDS.get(standard.lower(), ()) if isinstance(standard, str) else standard
    if not (np.iterable(lines) and len(lines) and all(map(is_number, lines))):
        raise RamanError(
            f"There is no standard {standard!r:.60}. Choose from {listing(STANDARDS)}, or list "
            "the positions of its lines in cm-1."
        )
    return np.unique(np.array(lines, dtype=float))


def _peaks(spectra: Spectra) -> tuple[np.ndarray, np.ndarray]:
    """Positions in cm-1, finer than a pixel, and prominences of the mean spectrum's clear peaks."""
    from scipy.signal import find_peaks

    axis, values = Despike()(spectra.wavenumber, spectra.sample(1000).intensity)
    mean = Morphological()(axis, values.mean(axis=0, keepdims=True))[1]
    least = max(8 * local_noise(mean).min(), 0.01 * magnitude(mean)[0])
    # The middle of a chord near the top is steadier than the highest point, and ignores shoulders.
    _, found = find_peaks(mean[0], prominence=least, width=0, rel_height=0.3)
    middles = (found["left_ips"] + found["right_ips"]) / 2
    return np.interp(middles, np.arange(len(axis)), axis), found["prominences"]


def _match(
    peaks: np.ndarray, heights: np.ndarray, lines: np.ndarray, max_shift: float
) -> tuple[np.ndarray, np.ndarray]:
    """Indices of peaks and of their lines, under the shift and stretch that pair the most."""
    errors = peaks[:, None] - lines
    peak, line = np.nonzero(np.abs(errors) <= max_shift)
    if not len(peak):
        return peak, line
    ends = np.linspace(-max_shift, max_shift, 61)
    along = (lines[line] - lines[0]) / max(np.ptp(lines), 1)
    drift = (ends[:, None, None] * (1 - along) + ends[:, None] * along).reshape(-1, len(line))
    closeness = 1 - ((errors[peak, line] - drift) / MATCH_WITHIN) ** 2
    votes = closeness.clip(min=0) * np.sqrt(heights[peak])
    best = votes[votes.sum(axis=1).argmax()]
    pairs = np.argsort(-best)[: np.count_nonzero(best)]
    for side in (line, peak):  # each line, and each peak, keeps only its best partner
        pairs = pairs[np.sort(np.unique(side[pairs], return_index=True)[1])]
    pairs.sort()
    return peak[pairs], line[pairs]
