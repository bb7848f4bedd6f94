"""Tentative assignments of bands, collected from the five papers."""

from functools import cache
from importlib.resources import files

import numpy as np
import pandas as pd

TOLERANCE = 8.0
"""How far, in cm-1, a band may lie outside the range given for it."""


def assign(wavenumber: float, mixtures: bool = False) -> tuple[str, bool]:
    """The narrowest entry in reach, or "", and whether it is a band of a SERS substrate.

    The entries for tissue, serum and DNA say nothing about ``mixtures`` of dyes, nor the reverse.
    """
    table = _table()
    outside = np.maximum(table["low"] - wavenumber, wavenumber - table["high"])
    near = table[(outside <= TOLERANCE) & (table["origin"] != ("sample" if mixtures else "dye"))]
    if near.empty:
        return "", False
    best = near.loc[(near["high"] - near["low"]).idxmin()]
    return best["assignment"], best["origin"] == "substrate"


@cache
def _table() -> pd.DataFrame:
    with (files("raman_dl.explain") / "assignments.csv").open(encoding="utf-8") as file:
        return pd.read_csv(file)
