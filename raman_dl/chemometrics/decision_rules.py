"""From out-of-fold scores to a threshold, and to probabilities under equal priors."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from raman_dl.chemometrics.labelled import balanced_weights


def best_cut(scores: np.ndarray, first: np.ndarray) -> float:
    """The cut with the best balanced accuracy when scores at or above it mean ``first``.

    Ties go to the cut nearest 0, which on a logit scale is a threshold of 0.5.
    """
    distinct = np.unique(scores)
    cuts = np.append((distinct[1:] + distinct[:-1]) / 2, 0.0)
    missed, rejected = (np.searchsorted(np.sort(scores[side]), cuts) for side in (first, ~first))
    merit = rejected * first.sum() - missed * (~first).sum()
    return float(cuts[np.lexsort((np.abs(cuts), -merit))[0]])


def probability_slope(scores: np.ndarray, y: np.ndarray, groups: np.ndarray) -> float:
    """The positive factor that makes ``softmax(factor * scores)`` fit; ``scores`` is (n, classes).

    Platt's scaling without its offset, so no call changes. His softened targets count groups, not
    spectra: four well-separated patients do not justify certainty.
    """
    classes = scores.shape[1]
    centred = scores - scores.mean(axis=1, keepdims=True)
    size = float(np.abs(centred).mean())
    if size == 0:
        return 1.0
    independent = np.array([len(np.unique(groups[y == k])) for k in range(classes)])[y, None]
    targets = (independent * np.eye(classes)[y] + 1 / (classes - 1)) / (
        independent + classes / (classes - 1)
    )
    weights = targets * balanced_weights(y)[:, None]

    def loss(log_factor: float) -> float:
        return -np.sum(weights * log_softmax(np.exp(log_factor) / size * centred, axis=1))

    return float(np.exp(minimize_scalar(loss, bounds=(-5, 5), options={"xatol": 1e-3}).x) / size)
