"""A chain of steps, which converts to and from plain config."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import asdict
from typing import Any

import numpy as np

from raman_dl.errors import RamanError, listing
from raman_dl.preprocess.axis import Crop, Resample
from raman_dl.preprocess.scale import SNV
from raman_dl.preprocess.step import Step
from raman_dl.spectra import Spectra

STEPS: dict[str, Any] = {step.name: step for step in (Crop, Resample, SNV)}


class Pipeline:
    """Steps applied in order."""

    def __init__(self, steps: Iterable[Step] = ()) -> None:
        self.steps: list[Any] = list(steps)

    @classmethod
    def from_config(cls, entries: Iterable[Mapping[str, Any]]) -> Pipeline:
        """Build from entries such as ``{"step": "crop", "low": 600, "high": 1800}``."""
        steps = []
        for entry in entries:
            options = dict(entry)
            name = options.pop("step", None)
            if name not in STEPS:
                raise RamanError(f"There is no step '{name}'. Choose from {listing(STEPS, 30)}.")
            steps.append(STEPS[name](**options))
        return cls(steps)

    def to_config(self) -> list[dict[str, Any]]:
        return [{"step": step.name, **asdict(step)} for step in self.steps]

    def __call__(self, spectra: Spectra) -> Spectra:
        """Process spectra in memory. For data on disk, call it on each of ``blocks()``."""
        if not self.steps:
            return spectra
        axis, values = spectra.wavenumber, spectra.intensity
        for step in self.steps:
            axis, values = step(axis, values)
        return spectra.replace(wavenumber=axis, intensity=np.asarray(values))
