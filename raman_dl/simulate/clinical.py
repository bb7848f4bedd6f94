"""Simulated stand-ins for the serum and colorectal papers' cohorts, which are not public.

The class sizes, the axes and the band positions are the papers'. The heights, and how they differ
between classes, are invented.
"""

from collections.abc import Sequence

import numpy as np

from raman_dl.errors import RamanError
from raman_dl.simulate.cohort import Band, simulate_cohort
from raman_dl.spectra import Spectra

SERUM_BANDS = (
    Band(620, 12, 0.2),
    Band(643, 14, 0.25),
    Band(760, 14, 0.25),
    Band(828, 14, 0.25),
    Band(854, 16, 0.35),
    Band(950, 50, 0.3),
    Band(1004, 10, 1.0),
    Band(1207, 16, 0.3),
    Band(1260, 60, 0.55),
    Band(1446, 35, 0.7),
    Band(1685, 45, 0.75),
)

SERUM_CANCERS: dict[str, dict[float, float]] = {
    "liver": {643: 1.2, 1004: 0.84, 1260: 1.15},
    "nasopharyngeal": {760: 0.8, 854: 1.2, 1446: 1.15},
}
"""The factor on each planted band's height at stage T3-T4. At T1-T2 it is `EARLY_EFFECT` of it."""

EARLY_EFFECT = 0.55

_STAGE_SHARES = {
    "liver": {"T1-T2": 30 / 104, "T3-T4": 34 / 104},
    "nasopharyngeal": {"T1-T2": 0.37, "T3-T4": 0.52},
}
"""As the paper's stage table implies; the other patients have no stage."""

COLORECTAL_CHANGES: dict[float, float] = {822: 0.8, 940: 0.8, 1136: 1.25, 1452: 1.25, 1670: 0.8}
"""The factor in cancer on the five planted bands, which lie where the paper found its own."""

COLORECTAL_BANDS = (
    *(Band(centre, 12, 0.25) for centre in COLORECTAL_CHANGES),
    Band(722, 16, 0.2),
    Band(759, 14, 0.25),
    Band(857, 20, 0.4),
    Band(1004, 9, 0.9),
    Band(1033, 14, 0.25),
    Band(1101, 24, 0.25),
    Band(1157, 12, 0.2),
    Band(1209, 14, 0.25),
    Band(1255, 50, 0.45),
    Band(1323, 50, 0.7),
    Band(1445, 35, 0.7),
    Band(1658, 45, 0.7),
)


def simulate_serum(patients: Sequence[int] = (95, 104, 100), seed: int = 0) -> Spectra:
    """One serum spectrum from each healthy, liver and nasopharyngeal patient, with a ``stage``."""
    if len(patients) != 3 or min(patients) < 6:
        raise RamanError("Give three numbers of patients, each 6 or more, such as [95,104,100].")
    strata: dict[tuple[str, str], tuple[int, float]] = {("healthy", ""): (patients[0], 0)}
    for (cancer, shares), count in zip(_STAGE_SHARES.items(), patients[1:], strict=True):
        early, late = (round(count * share) for share in shares.values())
        strata[cancer, "T1-T2"], strata[cancer, "T3-T4"] = (early, EARLY_EFFECT), (late, 1)
        strata[cancer, ""] = (count - early - late, (EARLY_EFFECT + 1) / 2)
    strata = {key: value for key, value in strata.items() if value[0]}
    classes = {
        f"{label}|{stage}": {at: f**effect for at, f in SERUM_CANCERS.get(label, {}).items()}
        for (label, stage), (_, effect) in strata.items()
    }
    spectra = simulate_cohort(
        np.linspace(500, 1700, 1015),
        SERUM_BANDS,
        classes,
        groups=[count for count, _ in strata.values()],
        each=1,
        group_spread=0.05,
        spectrum_spread=0.03,
        background=2.0,
        noise=0.004,
        seed=seed,
    )
    meta = spectra.meta.copy()
    meta[["label", "stage"]] = meta["label"].str.split("|", expand=True)
    return spectra.replace(meta=meta)


def simulate_colorectal(patients: int = 44, seed: int = 0) -> Spectra:
    """Normal and cancer tissue from each patient, at three or four sites: 306 spectra of 44."""
    spectra = simulate_cohort(
        np.linspace(610, 1700, 1000),
        COLORECTAL_BANDS,
        {"normal": {}, "cancer": COLORECTAL_CHANGES},
        groups=patients,
        each=4,
        paired=True,
        group_spread=0.06,
        spectrum_spread=0.1,
        background=3.0,
        seed=seed,
    )
    rng = np.random.default_rng(seed)
    three_sites = [
        tissue * patients + rng.choice(patients, patients * share // 44, replace=False)
        for tissue, share in enumerate((22, 24))
    ]
    return spectra.take(np.delete(np.arange(len(spectra)), 4 * np.concatenate(three_sites)))
