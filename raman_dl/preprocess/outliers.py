"""Rules that pick outliers. They learn from the spectra given, so give them training rows only."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from raman_dl.errors import RamanError, listing
from raman_dl.spectra import Spectra

MOST_EXCLUDED = 0.2
FEWEST_SPECTRA = 11
"""A smaller class is left alone: among ten values none can be 3 standard deviations out."""
MEDIAN_SAMPLE = 2000
ROBUST_LIMIT = 3.5 * 1.4826


def outlier_mask(spectra: Spectra, rule: str) -> np.ndarray:
    """(n,) True for each outlier among raw, unsmoothed spectra, which may be on disk.

    Each class of the meta column ``label`` is judged on its own, so that a small class is not
    taken for the outliers of a large one. A rule that rejects over 20% of the spectra is an error.
    """
    require_rule(rule)
    mask = np.zeros(len(spectra), dtype=bool)
    if rule == "none":
        return mask
    labels = spectra.meta.get("label", mask)
    classes = pd.factorize(labels)[0]
    for each in np.unique(classes):
        rows = np.flatnonzero(classes == each)
        if len(rows) >= FEWEST_SPECTRA:
            mask[rows] = _RULES[rule](spectra.take(rows))
    if mask.mean() > MOST_EXCLUDED:
        other = "robust" if rule == "three_sigma" else "none"
        raise RamanError(
            f"The outlier rule '{rule}' rejects {mask.sum()} of {len(mask)} training spectra, more "
            f"than {MOST_EXCLUDED:.0%}, so it does not suit this data. Use "
            f"preprocess.outliers={other}."
        )
    return mask


def require_rule(rule: str) -> None:
    if rule not in RULES:
        raise RamanError(f"There is no outlier rule '{rule}'. Choose from {listing(RULES)}.")


def _robust(spectra: Spectra) -> np.ndarray:
    """One score a spectrum, log distance from the median spectrum, over 3.5 robust sd too high."""
    centre = np.median(spectra.sample(MEDIAN_SAMPLE).intensity, axis=0).astype(np.float64)
    distances = [np.linalg.norm(block.intensity - centre, axis=1) for block in spectra.blocks()]
    scores = np.log(np.concatenate(distances) + np.finfo(float).tiny)
    excess = scores - np.median(scores)
    spread = np.median(np.abs(excess))
    return (excess > ROBUST_LIMIT * spread) & (spread > 0)


def _three_sigma(spectra: Spectra) -> np.ndarray:
    """The DNA-subtypes paper's rule: any one point over 3 sd from that point's mean."""
    count = len(spectra)
    mean = sum(block.intensity.sum(axis=0, dtype=np.float64) for block in spectra.blocks()) / count
    squares = sum(((block.intensity - mean) ** 2).sum(axis=0) for block in spectra.blocks())
    limit = 3 * np.sqrt(squares / (count - 1))
    return np.concatenate(
        [(np.abs(block.intensity - mean) > limit).any(axis=1) for block in spectra.blocks()]
    )


_RULES: dict[str, Callable[[Spectra], np.ndarray]] = {
    "robust": _robust,
    "three_sigma": _three_sigma,
}
RULES = ("none", *_RULES)
