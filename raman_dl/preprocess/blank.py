"""Subtraction of a measured blank."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from raman_dl.errors import RamanError
from raman_dl.preprocess.axis import covers, describe, interpolate
from raman_dl.preprocess.step import Step, clear_rounding
from raman_dl.spectra import Spectra


@dataclass(frozen=True)
class Blank(Step):
    """Subtract ``scale`` times a blank: the solvent, the substrate or a dark frame.

    The step holds the blank's values, so a saved model needs no other file.
    """

    name = "blank"
    wavenumber: tuple[float, ...] = field(repr=False)
    intensity: tuple[float, ...] = field(repr=False)
    scale: float = 1.0

    def __post_init__(self) -> None:
        self._store_numbers("wavenumber", "intensity")
        self._require_positive("scale")
        rising = len(self.wavenumber) > 1 and bool(np.all(np.diff(self.wavenumber) > 0))
        self._require("wavenumber", rising, "an ascending axis")
        matching = len(self.intensity) == len(self.wavenumber)
        self._require("intensity", matching, "one value for each wavenumber")

    @classmethod
    def from_spectra(cls, spectra: Spectra, scale: float = 1.0) -> Blank:
        """The mean of the spectra labelled ``blank``, or of all of them if none is."""
        if "label" in spectra.meta:
            labelled = spectra.meta["label"].astype(str).str.strip().str.lower() == "blank"
            spectra = spectra.take(labelled.to_numpy()) if labelled.any() else spectra
        sums = [block.intensity.sum(axis=0, dtype=np.float64) for block in spectra.blocks()]
        return cls(tuple(spectra.wavenumber), tuple(np.sum(sums, axis=0) / len(spectra)), scale)

    def __call__(self, axis: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        own = np.array(self.wavenumber)
        if not covers(own, axis):
            raise RamanError(
                f"The blank covers {describe(own)}, but the spectra cover {describe(axis)}. Crop "
                "before the blank step, or measure the blank over the whole range."
            )
        blank = self.scale * interpolate(own, np.array([self.intensity]), axis)
        return axis, clear_rounding(values - blank.astype(values.dtype), values)
