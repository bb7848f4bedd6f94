"""A simulated stand-in for the oral cancer cohort of Chen et al. 2016, which is not public.

Its shape is the paper's: 10 patients with both tissues, 3 with a tumour and 1 with normal tissue,
and four regions of 7 x 7 points 5 um apart, here side by side. Band positions are textbook ones;
heights and amounts are invented.
"""

import numpy as np
import pandas as pd

from raman_dl.errors import RamanError
from raman_dl.simulate.cohort import Band, band_shapes
from raman_dl.spectra import Spectra

AXIS = np.linspace(300, 2000, 1000)
TUMOUR, NORMAL = "OSCC", "normal"

# (centre, full width, height) of each band.
_BANDS = {
    "keratin": (
        *((510, 30, 0.12), (622, 12, 0.08), (644, 12, 0.12), (830, 16, 0.14), (852, 16, 0.24)),
        *((890, 22, 0.12), (937, 28, 0.24), (1003, 11, 0.55), (1031, 14, 0.16), (1127, 18, 0.13)),
        *((1208, 16, 0.14), (1250, 45, 0.27), (1305, 45, 0.36), (1340, 28, 0.3), (1450, 38, 0.95)),
        *((1612, 20, 0.16), (1652, 40, 1.0)),
    ),
    "collagen": (
        *((535, 35, 0.12), (816, 18, 0.22), (856, 20, 0.46), (876, 16, 0.32), (922, 18, 0.36)),
        *((940, 20, 0.44), (1003, 11, 0.22), (1033, 16, 0.16), (1095, 35, 0.14), (1244, 30, 0.78)),
        *((1271, 28, 0.62), (1320, 35, 0.2), (1454, 38, 0.82), (1636, 26, 0.4), (1670, 38, 0.85)),
    ),
    "cell protein": (
        *((725, 14, 0.18), (758, 14, 0.25), (784, 18, 0.36), (852, 16, 0.18), (1003, 11, 0.85)),
        *((1031, 14, 0.2), (1092, 28, 0.34), (1127, 18, 0.2), (1175, 16, 0.14), (1240, 40, 0.45)),
        *((1338, 36, 0.66), (1375, 20, 0.2), (1450, 38, 0.75), (1485, 18, 0.24), (1555, 18, 0.2)),
        *((1578, 18, 0.32), (1608, 20, 0.2), (1662, 42, 0.9)),
    ),
    "haemoglobin": (
        *((676, 16, 0.3), (754, 16, 0.3), (1128, 20, 0.25), (1172, 18, 0.2), (1228, 22, 0.2)),
        *((1372, 22, 1.0), (1564, 22, 0.5), (1586, 20, 0.65), (1638, 20, 0.55)),
    ),
}
_GLASS = ((560, 170, 0.8), (795, 90, 0.25), (1095, 130, 1.0))
_FLUORESCENCE = ((2100, 2200, 1.0), (700, 1700, 1.0))
_SIDE, _STEP_UM, _COUNTS, _SPIKED = 7, 5.0, 900.0, 0.03


def oral_references() -> Spectra:
    """The pure spectra that the cohort is mixed from, keratin first, named in ``label``."""
    spectra = [_spectrum(bands) for bands in _BANDS.values()]
    return Spectra(AXIS, spectra, {"label": list(_BANDS)}, simulated=True)


def simulate_oral(paired: int = 10, tumours: int = 3, normals: int = 1, seed: int = 0) -> Spectra:
    """Raw maps of 196 spectra, with shot noise, cosmic rays, and background in every pixel.

    A tumour holds nests of keratin, from faint to dense. Normal tissue holds a trace that is spread
    through its cells, and so cannot be resolved from them.

    Args:
        paired, tumours, normals: patients who give both tissues, a tumour only, normal tissue only.
    """
    if min(paired, tumours, normals) < 0 or paired + tumours + normals < 1:
        raise RamanError("A simulated cohort needs at least one patient, and no negative count.")
    tissues = [(TUMOUR, NORMAL)] * paired + [(TUMOUR,)] * tumours + [(NORMAL,)] * normals
    region, row, column = np.indices((4, _SIDE, _SIDE)).reshape(3, -1)
    x = _STEP_UM * (column + _SIDE * (region % 2))
    y = _STEP_UM * (row + _SIDE * (region // 2))
    maps, tables = [], []
    for number, labels in enumerate(tissues):
        patient = f"patient{number + 1:02}"
        for label in labels:
            rng = np.random.default_rng([seed, number, label == TUMOUR])
            maps.append(_specimen(np.c_[x, y], label == TUMOUR, rng))
            names = {"label": label, "group": patient, "specimen": f"{patient}-{label}"}
            tables.append(pd.DataFrame(names | {"x": x, "y": y}))
    return Spectra(AXIS, np.concatenate(maps), pd.concat(tables), simulated=True)


def _spectrum(
    bands: tuple[tuple[float, ...], ...], rng: np.random.Generator | None = None
) -> np.ndarray:
    """With ``rng``, one specimen's version: its band heights and calibration differ a little."""
    shapes = band_shapes(AXIS, [Band(*band) for band in bands], rng.normal(0, 0.7) if rng else 0)
    return (rng.lognormal(0, 0.12, len(bands)) if rng else np.ones(len(bands))) @ shapes


def _specimen(positions: np.ndarray, tumour: bool, rng: np.random.Generator) -> np.ndarray:
    nearness = np.exp(-0.5 * np.square((positions[:, None] - positions) / _STEP_UM).sum(axis=2))
    fields = rng.normal(size=(7, len(positions))) @ (nearness / np.linalg.norm(nearness, axis=0))
    nests, stroma, vessels, thickness = fields[:4]
    collagen = 1 / (1 + np.exp(-3 * (stroma - rng.normal(0.5, 0.3))))
    keratinised = tumour * rng.beta(1.6, 0.8) / (1 + np.exp(-4 * (nests - 0.5)))
    share = rng.uniform(0.05, 0.2) * (1 - keratinised) + keratinised
    blood = rng.uniform(0, 0.6) * np.maximum(vessels - 1, 0)
    tissue = np.c_[(1 - collagen) * share, collagen, (1 - collagen) * (1 - share), blood]
    background = rng.lognormal(0, 0.3, 3) * np.exp(0.3 * fields[4:].T) * [0.5, 1.0, 0.6]
    amounts = np.c_[tissue * np.exp(0.2 * thickness[:, None]), background]
    spectra = [_spectrum(bands, rng) for bands in (*_BANDS.values(), _GLASS)]
    spectra += [_spectrum((band,)) for band in _FLUORESCENCE]
    counts = rng.poisson(_COUNTS * amounts @ np.array(spectra)).astype(np.float64)
    hit = np.flatnonzero(rng.random(len(counts)) < _SPIKED)
    counts[hit, rng.integers(len(AXIS), size=len(hit))] += rng.uniform(2, 10, len(hit)) * _COUNTS
    return counts
