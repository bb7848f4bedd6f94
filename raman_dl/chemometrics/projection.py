"""PCA and SIMPLS as one kind of linear map, and the choice of how many components to keep."""

from __future__ import annotations

from typing import Self

import numpy as np
from scipy.linalg import eigh
from sklearn.base import BaseEstimator
from sklearn.utils.extmath import randomized_svd

EXACT_UP_TO = 1000
"""Above this many rows and columns, the leading axes come from a randomised SVD."""

_NEGLIGIBLE = 1e-12
"""A share of the variance that is rounding, given that spectra are stored as float32."""


class Projection(BaseEstimator):
    """Centres spectra and maps them to uncorrelated scores of unit variance on the training set.

    It keeps fewer than ``n_components`` where the data has no more.

    Attributes:
        weights_: (k, p), with scores = (spectra - mean_) @ weights_.T.
        loadings_: (k, p) of unit length, each with its largest entry positive.
        variance_: (k,) the variance of the spectra that each component accounts for.
    """

    def __init__(self, n_components: int = 2) -> None:
        self.n_components = n_components

    def transform(self, X: np.ndarray) -> np.ndarray:
        return (X - self.mean_) @ self.weights_.T

    def keep(self, count: int) -> Self:
        """Drop the later components, on which the earlier ones do not depend."""
        self.weights_: np.ndarray = self.weights_[:count].copy()
        self.loadings_: np.ndarray = self.loadings_[:count].copy()
        self.variance_: np.ndarray = self.variance_[:count].copy()
        return self

    def _centre(self, X: np.ndarray) -> np.ndarray:
        self.mean_ = X.mean(axis=0)
        centred = X - self.mean_
        self.total_variance_ = float(np.vdot(centred, centred)) / (len(X) - 1)
        return centred

    def _store(self, weights: np.ndarray, loadings: np.ndarray, n: int) -> Self:
        """Take the weights and loadings that belong to scores of unit length."""
        length = np.linalg.norm(loadings, axis=1, keepdims=True)
        sign = np.sign(np.take_along_axis(loadings, np.abs(loadings).argmax(axis=1)[:, None], 1))
        self.weights_ = weights * sign * np.sqrt(n - 1)
        self.loadings_ = loadings * sign / length
        self.variance_ = length[:, 0] ** 2 / (n - 1)
        return self


class PrincipalComponents(Projection):
    """PCA of centred, unscaled spectra."""

    def fit(self, X: np.ndarray, y: object = None) -> Self:
        singular, axes = leading_axes(self._centre(X), self.n_components)
        return self._store(axes / singular[:, None], axes * singular[:, None], len(X))


class SIMPLS(Projection):
    """Partial least squares on centred spectra, unscaled (de Jong 1993); ``y`` is (n[, m])."""

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        centred = self._centre(X)
        responses = y.reshape(len(X), -1)
        covariance = centred.T @ (responses - responses.mean(axis=0))
        floor = _NEGLIGIBLE**1.5 * np.vdot(covariance, covariance)
        most = min(self.n_components, len(X) - 1, X.shape[1])
        weights, loadings, basis = np.zeros((3, most, X.shape[1]))
        count = 0
        while count < most and np.vdot(covariance, covariance) > floor:
            direction = covariance @ np.linalg.eigh(covariance.T @ covariance)[1][:, -1]
            score = centred @ direction
            length = np.linalg.norm(score)
            if score.var() < _NEGLIGIBLE * self.total_variance_ * (direction @ direction):
                break
            weights[count], loadings[count] = direction / length, score @ centred / length
            fresh = loadings[count]
            for _ in range(2):  # one pass of Gram-Schmidt loses orthogonality
                fresh = fresh - (basis @ fresh) @ basis
            basis[count] = fresh / np.linalg.norm(fresh)
            covariance -= basis.T @ (basis @ covariance)
            count += 1
        return self._store(weights[:count], loadings[:count], len(X))


def leading_axes(matrix: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The largest singular values (k,) and their right vectors (k, p), with k <= the rank."""
    side = min(matrix.shape)
    count = min(count, side)
    if side > max(EXACT_UP_TO, 10 * count):
        _, singular, axes = randomized_svd(matrix, count, n_iter=7, random_state=0)
        real = singular**2 > _NEGLIGIBLE * singular[0] ** 2
        return singular[real], axes[real]
    wide = len(matrix) == side
    gram = matrix @ matrix.T if wide else matrix.T @ matrix
    squares, vectors = eigh(gram, subset_by_index=(side - count, side - 1), check_finite=False)
    real = np.flatnonzero(squares > _NEGLIGIBLE * squares[-1])[::-1]
    singular, vectors = np.sqrt(squares[real]), vectors[:, real].T
    return singular, vectors @ matrix / singular[:, None] if wide else vectors


def prediction_errors(
    train: np.ndarray, train_responses: np.ndarray, test: np.ndarray, test_responses: np.ndarray
) -> np.ndarray:
    """(k + 1,) summed squared errors of regressing responses (n, m) on the first 0..k scores."""
    mean = train_responses.mean(axis=0)
    slopes = train.T @ (train_responses - mean) / (len(train) - 1)  # the scores are uncorrelated
    steps = np.insert(test.T[:, :, None] * slopes[:, None, :], 0, mean, axis=0)
    return ((steps.cumsum(axis=0) - test_responses) ** 2).sum(axis=(1, 2))


def wold_components(msep: np.ndarray, ratio: float = 0.95, least: int = 1) -> int:
    """Adjusted Wold's R: the first count that one more component fails to improve by ``ratio``.

    ``msep[a]`` is the error with ``a`` components. Two more must fail as well, by ``ratio``
    squared, because a principal component can be useless while the next one is not.
    """
    for count in range(max(1, least), len(msep) - 1):
        ahead = msep[count + 1 : count + 3]
        if np.all(ahead > msep[count] * ratio ** np.arange(1, len(ahead) + 1)):
            return count
    return max(1, len(msep) - 1)
