"""Kernel ridge classification, with leave-one-group-out scores for every penalty in closed form."""

from __future__ import annotations

import numpy as np
from scipy.linalg import eigh
from sklearn.base import BaseEstimator

from raman_dl.chemometrics.auto_targets import Targets, error_covariance
from raman_dl.chemometrics.projection import leading_axes

PENALTIES = 10.0 ** np.arange(-5.5, 0.6, 0.5)
"""As shares of the kernel's trace."""


class GroupedRidge(BaseEstimator):
    """Ridge regression of the class indicators on one view, with a free intercept.

    Args:
        view: its name in `Views`.
        gamma: the RBF kernel is exp(-gamma d² / median d²); None is the linear kernel.
        components: work on this many whitened principal components. With the linear kernel that
            is PCA-LDA. None works on the standardised features.
    """

    def __init__(self, view: str, gamma: float | None = None, components: int | None = None):
        self.view = view
        self.gamma = gamma
        self.components = components

    @property
    def name(self) -> str:
        kernel = "RBF" if self.gamma else "linear"
        return f"{kernel}, {self.view}" + (f", {self.components} PCs" if self.components else "")

    def fit_held_out(self, views: dict[str, np.ndarray], targets: Targets) -> np.ndarray:
        """Fit with the best penalty, and return each row's scores from a fit without its group."""
        design = self._fit_design(views[self.view])
        root, share = np.sqrt(targets.weights)[:, None], targets.weights / len(design)
        centre = share @ design
        weighted = root * (design - centre)
        if self.gamma:
            weighted = (weighted - (weighted @ share)[:, None]) * root.T
            variances, basis = _eigen(weighted)
        elif weighted.shape[1] > len(weighted):
            variances, basis = _eigen(weighted @ weighted.T)
        else:
            variances, axes = _eigen(weighted.T @ weighted)
            basis = weighted.astype(np.float32) @ (axes / np.sqrt(variances))
        penalties = PENALTIES * (float(variances.sum()) or 1.0)
        held_out = _rebalanced(leave_groups_out(basis, variances, penalties, targets), targets)
        # The determinant, unlike the squared error, also sees the directions that separate well.
        best = np.linalg.slogdet(error_covariance(targets.errors(held_out)))[1].argmin()
        self.penalty_ = float(penalties[best])

        wanted = root * (targets.one_hot - 1 / targets.classes)
        dual = basis @ (basis.T @ wanted / (variances + self.penalty_)[:, None])
        if self.gamma:
            self.coef_ = root * dual - np.outer(share, root.T @ dual)
        else:
            self.coef_ = weighted.T @ dual
        self.intercept_ = 1 / targets.classes - centre @ self.coef_
        return held_out[best]

    def scores(self, views: dict[str, np.ndarray]) -> np.ndarray:
        return self._design(views[self.view]) @ self.coef_ + self.intercept_

    def moments(
        self, views: dict[str, np.ndarray], one_hot: np.ndarray, weights: np.ndarray
    ) -> np.ndarray:
        """The normal equations of a block of rows, which `refit` takes summed over all blocks."""
        table = np.c_[self._design(views[self.view]), np.ones(len(weights)), one_hot]
        table *= np.sqrt(weights)[:, None]
        return table.T @ table

    def refit(self, moments: np.ndarray, penalty: float) -> None:
        """Fit more rows than a kernel holds, with the first fit's rows as Nyström landmarks."""
        size = len(self.coef_)
        left, right = moments[: size + 1, : size + 1].copy(), moments[: size + 1, size + 1 :]
        norm = self._kernel(self.landmarks_.astype(np.float64)) if self.gamma else np.eye(size)
        left[:size, :size] += penalty * norm + 1e-13 * np.trace(left) * np.eye(size)
        solution = np.linalg.solve(left, right)
        self.coef_, self.intercept_ = solution[:size], solution[size]

    def _fit_design(self, features: np.ndarray) -> np.ndarray:
        self.mean_, self.scale_ = standardisation(features)
        if self.components:
            count = max(2, min(self.components, len(features) // 3))
            singular, axes = leading_axes(features - self.mean_, count)
            self.whitening_ = axes.T / singular
        points = self._embed(features)
        if not self.gamma:
            return points
        self.landmarks_ = points.astype(np.float32)
        distances = _squared_distances(points, points)
        apart = distances[distances > 1e-9 * distances.max()]
        self.width_ = float(np.median(apart)) / self.gamma if len(apart) else 1.0
        return np.exp(distances / -self.width_)

    def _embed(self, features: np.ndarray) -> np.ndarray:
        centred = features - self.mean_
        return centred @ self.whitening_ if self.components else centred / self.scale_

    def _design(self, features: np.ndarray) -> np.ndarray:
        return self._kernel(self._embed(features)) if self.gamma else self._embed(features)

    def _kernel(self, points: np.ndarray) -> np.ndarray:
        return np.exp(_squared_distances(points, self.landmarks_.astype(np.float64)) / -self.width_)


def standardisation(features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Column means and scales. A nearly constant column is not blown up to the others' size."""
    spread = features.std(axis=0)
    return features.mean(axis=0), spread + (0.1 * np.median(spread) or 0.1 * spread.mean() or 1.0)


def leave_groups_out(
    basis: np.ndarray, variances: np.ndarray, penalties: np.ndarray, targets: Targets
) -> np.ndarray:
    """(penalties, n, classes) scores of each row under the fit that lacks its group.

    ``basis`` (n, r) and ``variances`` (r,) decompose the centred, weighted kernel. With H the hat
    matrix, a group's held-out errors are its ordinary ones times the inverse of its block of I - H.
    """
    root = np.sqrt(targets.weights)[:, None]
    basis = np.c_[basis, (root / np.linalg.norm(root)).astype(basis.dtype)]
    kept = np.insert(variances / (variances + penalties[:, None]), len(variances), 1, axis=1)
    kept = kept.astype(basis.dtype)
    wanted = (root * targets.one_hot).astype(basis.dtype)
    errors = wanted - basis @ (kept[:, :, None] * (basis.T @ wanted))
    order, sizes = np.argsort(targets.groups, kind="stable"), np.bincount(targets.groups)
    for size in np.unique(sizes):
        rows = order[sizes[targets.groups[order]] == size].reshape(-1, size)
        blocks = basis[rows]
        for error, shares in zip(errors, np.sqrt(kept), strict=True):
            half = blocks * shares
            error[rows] = np.linalg.solve(np.eye(size) - half @ half.mT, error[rows])
    return targets.one_hot - errors / root


def _rebalanced(scores: np.ndarray, targets: Targets) -> np.ndarray:
    """Restore equal priors: a held-out group leaves its own class the rarer, and so the less
    likely, which in a small cohort would look like a signal with the wrong sign.
    """
    held = np.zeros((targets.groups.max() + 1, targets.classes))
    np.add.at(held, (targets.groups, targets.y), targets.weights)
    left = 1 - held / held.sum(axis=0)
    scores = scores * (left.mean(axis=1, keepdims=True) / np.maximum(left, 0.2))[targets.groups]
    return scores + (1 - scores.sum(axis=2, keepdims=True)) / targets.classes


def _eigen(gram: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Eigenpairs above rounding. Float32 halves the time, and errs by less than any penalty."""
    values, vectors = eigh(gram.astype(np.float32), driver="evd", check_finite=False)
    real = values > 3e-7 * max(values[-1], 1e-12)
    return values[real], vectors[:, real]


def _squared_distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    lengths = np.vecdot(first, first)[:, None] + np.vecdot(second, second)
    return np.maximum(lengths - 2 * (first @ second.T), 0)
