"""Steps that estimate a background and subtract it, in each contiguous range of the axis."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from raman_dl.errors import RamanError
from raman_dl.preprocess.axis import interpolate
from raman_dl.preprocess.ranges import by_range, longest_range, spacing, window_points
from raman_dl.preprocess.step import Step, clear_rounding, is_number

MOST_ITERATIONS = 10_000
STIFFEST = 1e11
"""The largest Whittaker penalty beside which the weights survive rounding in float64."""


class Baseline(Step):
    """Subtracts a background. A spectrum that is nothing but background becomes zeros."""

    @property
    def least_points(self) -> int:
        return 4

    def __call__(self, axis: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if longest_range(axis) < self.least_points:
            raise RamanError(
                f"The baseline '{self.name}' needs {self.least_points} points in a row, and the "
                f"spectra have {longest_range(axis)}. Crop after it, or leave it out."
            )
        return axis, clear_rounding(by_range(self._correct_range, axis, values), values)

    def _correct_range(self, axis: np.ndarray, values: np.ndarray) -> np.ndarray:
        if len(axis) < self.least_points:  # a few stray points between two gaps
            return values - values.min(axis=1, keepdims=True)
        # One array type for the compiled kernels, which would be compiled anew for each.
        return self._correct(axis, np.require(values, np.float32, ["C", "W"]))

    @abstractmethod
    def _correct(self, axis: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Return a new array: (n, p) float32 values of one contiguous range, less the baseline."""


@dataclass(frozen=True)
class Polynomial(Baseline):
    """ModPoly (Lieber and Mahadevan-Jansen, 2003): fit, clip the spectrum to the fit, repeat.

    Equals ``pybaselines`` ``modpoly``. ``max_iter=0`` gives the plain least-squares polynomial.
    """

    name = "polynomial"
    order: int = 5
    tol: float = 1e-3
    max_iter: int = 250

    def __post_init__(self) -> None:
        self._require_whole("order", 0, 20)
        self._require_positive("tol")
        self._require_whole("max_iter", 0, MOST_ITERATIONS)

    @property
    def least_points(self) -> int:
        return self.order + 2

    def _correct(self, axis: np.ndarray, values: np.ndarray) -> np.ndarray:
        from raman_dl.preprocess.polynomial_kernels import subtract_modpoly

        return subtract_modpoly(values, self._basis(axis), float(self.tol), self.max_iter)

    def _basis(self, axis: np.ndarray) -> np.ndarray:
        return _orthonormal_polynomials(axis.astype(np.float64).tobytes(), self.order)


@dataclass(frozen=True)
class Vancouver(Polynomial):
    """The Vancouver Raman algorithm, or I-ModPoly (Zhao et al., 2007).

    Points more than one residual standard deviation above a first fit are dropped for good. The
    rest are clipped to fit plus deviation and refitted, until the deviation changes by less than
    the share ``tol``. It does not smooth: add a ``savgol`` step for that.
    """

    name = "vancouver"
    tol: float = 0.05
    max_iter: int = 100

    def _correct(self, axis: np.ndarray, values: np.ndarray) -> np.ndarray:
        from raman_dl.preprocess.polynomial_kernels import subtract_vancouver

        return subtract_vancouver(values, self._basis(axis), float(self.tol), self.max_iter)


@dataclass(frozen=True)
class _Whittaker(Baseline):
    """A smooth curve by penalised least squares on second differences, reweighted to miss bands.

    Args:
        window: in cm-1; the smoother halves a ripple of this period, and follows slower ones.
        lam: the penalty on native points, as in ``pybaselines``; it replaces ``window``, which
            stands for ``(window / (2 pi spacing)) ** 4``.
        tol: stop when the weights change by less than this share.
    """

    window: float = 250.0
    lam: float | None = None
    tol: float = 1e-3
    max_iter: int = 50

    def __post_init__(self) -> None:
        self._require_positive("window", "tol", *(["lam"] if self.lam is not None else []))
        self._require_whole("max_iter", 0, MOST_ITERATIONS)

    def _solve(self, axis: np.ndarray, values: np.ndarray, asymmetry: float) -> np.ndarray:
        from raman_dl.preprocess.whittaker_kernels import subtract_whittaker

        lam = self.lam or (self.window / (2 * np.pi * spacing(axis))) ** 4
        lam = float(min(lam, 100.0 * len(axis) ** 4))  # by then the curve is a straight line
        settings = asymmetry, float(self.tol), self.max_iter
        if lam <= STIFFEST:
            return subtract_whittaker(values, lam, *settings)
        # So stiff a curve spans thousands of points, and every few of them fix it just as well.
        thinning = (lam / STIFFEST) ** 0.25
        kept = np.linspace(0, len(axis) - 1, int(len(axis) / thinning)).round().astype(int)
        thinned = values.take(kept, axis=1)
        curve = thinned - subtract_whittaker(thinned, STIFFEST, *settings)
        return values - interpolate(axis[kept], curve, axis)


@dataclass(frozen=True)
class AsLS(_Whittaker):
    """Asymmetric least squares (Eilers and Boelens, 2005): points above the curve weigh ``p``."""

    name = "asls"
    p: float = 0.01

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require("p", is_number(self.p) and 0 < self.p < 1, "a number between 0 and 1")

    def _correct(self, axis: np.ndarray, values: np.ndarray) -> np.ndarray:
        return self._solve(axis, values, float(self.p))


@dataclass(frozen=True)
class ArPLS(_Whittaker):
    """Asymmetrically reweighted penalised least squares (Baek et al., 2015).

    Weights fall off smoothly above the noise, so the curve runs through the noise, not under it.
    """

    name = "arpls"

    def _correct(self, axis: np.ndarray, values: np.ndarray) -> np.ndarray:
        return self._solve(axis, values, 0.0)


@dataclass(frozen=True)
class Morphological(Baseline):
    """An opening (moving minimum, then maximum), smoothed by a moving mean of the same width.

    Args:
        window: full width in cm-1; bands narrower than it are kept.
        points: full width as an odd number of native points; it replaces ``window``.
    """

    name = "morphological"
    window: float = 150.0
    points: int | None = None

    def __post_init__(self) -> None:
        self._require_positive("window")
        if self.points is not None:
            self._require_whole("points", 3, 100_001)
            self._require("points", self.points % 2 == 1, "an odd number: even ones shift bands")

    def _correct(self, axis: np.ndarray, values: np.ndarray) -> np.ndarray:
        points = min(self.points or window_points(self.window, axis), 2 * len(axis) + 1)
        self._require("window", points >= 3, f"at least two steps, {2 * spacing(axis):.3g} cm-1")
        corrected = values - values.min(axis=1, keepdims=True)
        # Some twenty passes follow, so take as few rows as stay in the fastest caches.
        for rows in np.array_split(corrected, min(len(values), 1 + values.size // 2**15)):
            opened = _moving(np.maximum, _moving(np.minimum, rows, points), points)
            rows -= _moving(np.add, opened, points) / points
        return corrected


def _moving(combine: np.ufunc, values: np.ndarray, points: int) -> np.ndarray:
    """Combine each centred window of an odd width in log2(points) passes; the ends are repeated."""
    half, (count, columns) = points // 2, values.shape
    ends = values[:, :1].repeat(half, axis=1), values[:, -1:].repeat(half, axis=1)
    # The rows are laid end to end, as one long pass is faster; the padding keeps them apart.
    spans = np.hstack([ends[0], values, ends[1]]).ravel()
    result, done, length = spans.copy(), 1, 1
    whole = result[: len(result) - 2 * half]
    while 2 * length <= points:
        spans, length = combine(spans[:-length], spans[length:]), 2 * length
        if points & length:
            combine(whole, spans[done : done + len(whole)], out=whole)
            done += length
    return result.reshape(count, -1)[:, :columns]


@lru_cache(maxsize=8)
def _orthonormal_polynomials(axis_bytes: bytes, order: int) -> np.ndarray:
    """(order + 1, p) rows, orthonormal over the points of this axis."""
    axis = np.frombuffer(axis_bytes)
    scaled = np.interp(axis, axis[[0, -1]], [-1, 1])
    return np.ascontiguousarray(np.linalg.qr(np.polynomial.legendre.legvander(scaled, order))[0].T)
