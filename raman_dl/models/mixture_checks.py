"""Whether a spectrum is a mixture of the references at all. The same for every unmixing model."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from raman_dl.nets.reference_fits import SEARCH_ORDER, Alignment, background_curves
from raman_dl.simulate.filters import moving_mean
from raman_dl.simulate.mixtures import InstrumentSimulator, Stream
from raman_dl.simulate.references import References

NOT_DETECTED, UNKNOWN = "not detected", "unknown component"
SEARCH = 6.0
"""cm-1 of drift that the checks allow for."""
SMOOTHING = 13
TOLERATED_MISFIT = 0.005
"""Of the bands' RMS. It counts as noise, so that a noiseless spectrum is not always flagged."""
LEAST_LIMITS = {"residual": 1.5, "detection": 5.0}
SIMULATED = 512


class Evidence(NamedTuple):
    """For each spectrum.

    Attributes:
        residual: RMS of the smoothed residual over what the spectrum's own noise would leave, so
            about 1 for a good fit. Unexplained bands survive smoothing, and noise does not.
        detection: the size of the predicted mixture's bands, in standard errors.
        amount: that size on the references' scale, where a pure reference gives 1.
        cleaned: (n, p) the spectra without cosmic rays.
    """

    residual: np.ndarray
    detection: np.ndarray
    amount: np.ndarray
    cleaned: np.ndarray


class MixtureChecks:
    """Fits the references under a flexible background and a shift, and weighs what is left."""

    def __init__(self, references: References) -> None:
        self.align = Alignment(references, SEARCH)
        others = np.linalg.qr(background_curves(references, SEARCH_ORDER).T)[0]
        means = references.means.astype(np.float64)
        self.others = torch.tensor(others, dtype=torch.float32)
        self.unit = float(references.heights.mean())
        self.bands = torch.tensor((means - means @ others @ others.T) / self.unit).float()

    @torch.no_grad()
    def __call__(self, spectra: Tensor, fractions: Tensor) -> Evidence:
        aligned = self.align(spectra)
        left = self.align.search(aligned.cleaned)[1]
        bands = aligned.moved - aligned.moved @ self.others @ self.others.T
        # Differences skip a point, as resampling makes neighbours share their noise.
        noise = _rms(left[:, :-4] - 2 * left[:, 2:-2] + left[:, 4:]) / 6**0.5 + 1e-5
        allowed = torch.hypot(noise / SMOOTHING**0.5, TOLERATED_MISFIT * _rms(bands))
        smoothed = moving_mean(left, SMOOTHING)[:, SMOOTHING // 2 : -(SMOOTHING // 2)]
        expected = fractions.float() @ self.bands
        size = expected.norm(dim=1).clamp(min=1e-12)
        along = (bands * expected).sum(dim=1) / size
        found = (
            _rms(smoothed) / allowed,
            along / noise,
            along / size * aligned.scale[:, 0] / self.unit,
            aligned.cleaned * aligned.scale,
        )
        return Evidence(*(each.numpy() for each in found))

    def limits(self, references: References, seed: int) -> dict[str, float]:
        """Thresholds from the references alone: simulated mixtures, and simulated blanks."""
        simulator = InstrumentSimulator(references, SEARCH, continuum=0.0, background=0.0)
        generator = simulator.generator(seed, Stream.LIMITS)
        spectra, fractions = simulator.draw(SIMULATED, generator)
        residual = self(spectra, fractions).residual
        blanks = simulator.measure(torch.zeros_like(spectra), generator)
        detection = self(blanks, fractions).detection
        found = {"residual": 1.1 * np.quantile(residual, 0.98), "detection": 1.5 * detection.max()}
        return {name: max(least, float(found[name])) for name, least in LEAST_LIMITS.items()}


def flags(evidence: Evidence, limits: dict[str, float]) -> np.ndarray:
    """Empty where all is well. A foreign substance alone is unknown, and not a blank."""
    unknown, absent = (
        evidence.residual > limits["residual"],
        evidence.detection < limits["detection"],
    )
    return np.select([unknown, absent], [UNKNOWN, NOT_DETECTED], "").astype(object)


def _rms(values: Tensor) -> Tensor:
    return values.square().mean(dim=1).sqrt()
