"""A simulated stand-in for the DNA subtypes paper's maps, whose measurements are not public.

The cell lines, the axis and the band positions are the paper's. The heights, and how they differ
between lines, are invented.
"""

from collections.abc import Sequence

import numpy as np

from raman_dl.errors import RamanError, listing
from raman_dl.simulate.cohort import Band, simulate_cohort
from raman_dl.spectra import Spectra

AXIS = 125.25 + 1.92736 * np.arange(1700)

BANDS = (
    Band(150, 90, 0.5),  # the substrate's low-wavenumber wing
    Band(234, 55, 1.0),  # Ag-N
    Band(514, 16, 0.9),  # silicon nanowires
    Band(660, 25, 0.12),  # DNA bases and backbone, to 1200
    Band(735, 18, 0.2),
    Band(790, 22, 0.18),
    Band(960, 70, 0.15),
    Band(1090, 35, 0.15),
    Band(1340, 90, 0.35),
    Band(1580, 80, 0.4),
    Band(2875, 40, 0.3),  # CH stretching
    Band(2934, 45, 0.7),
    Band(2975, 30, 0.25),
    Band(3060, 45, 0.12),
    Band(3230, 200, 0.15),  # OH and NH stretching
)

LINES: dict[str, dict[float, float]] = {
    "HaCaT": {},
    "CaCo-2": {234: 1.25, 514: 0.85, 2875: 1.25},
    "HT29": {234: 1.25, 514: 0.65, 2875: 1.25, 2934: 1.3},
    "SK-MEL-28": {234: 0.75, 514: 1.15, 2934: 0.8},
    "A375": {234: 0.75, 514: 1.4, 2934: 0.8, 2875: 0.72},
}
"""The factor on each planted band's height, by cell line."""


def simulate_cell_lines(
    lines: Sequence[str] = tuple(LINES), drops: int = 10, each: int = 24, seed: int = 0
) -> Spectra:
    """``drops`` dried drops of each line's DNA, with ``each`` map points in a drop."""
    if unknown := set(lines) - set(LINES):
        raise RamanError(f"There is no cell line {listing(unknown)}. Choose from {listing(LINES)}.")
    return simulate_cohort(
        AXIS,
        BANDS,
        {line: LINES[line] for line in lines},
        groups=drops,
        each=each,
        group_spread=0.06,
        spectrum_spread=0.07,
        hot_spots=0.03,
        noise=0.025,
        group_name="drop",
        seed=seed,
    )
