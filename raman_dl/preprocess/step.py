"""What every preprocessing step is."""

import math
from abc import ABC, abstractmethod
from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np

from raman_dl.errors import RamanError

ROUNDING = 1e-6
"""A variation below this share of a spectrum's magnitude is float32 rounding, not signal."""


class Step(ABC):
    """A frozen dataclass of plain values that treats each spectrum alone and learns nothing.

    That is what lets it run once, before the folds, and travel in a saved model as JSON.
    """

    name: ClassVar[str]

    @abstractmethod
    def __call__(self, axis: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Map an ascending (p,) axis in cm-1 and (n, p) values to new ones, leaving them be."""

    def _require(self, option: str, valid: bool, wanted: str) -> None:
        if not valid:
            given = f"{getattr(self, option)!r:.60}"
            raise RamanError(f"The step '{self.name}' has {option}={given}. Give {wanted}.")

    def _require_positive(self, *options: str) -> None:
        for option in options:
            value = getattr(self, option)
            self._require(option, is_number(value) and value > 0, "a number above 0")

    def _require_whole(self, option: str, least: int, most: int) -> None:
        value = getattr(self, option)
        valid = is_number(value) and isinstance(value, Integral) and least <= int(value) <= most
        self._require(option, valid, f"a whole number from {least} to {most}")

    def _store_numbers(self, *options: str) -> None:
        """Turn sequences into tuples of floats, which compare, hash and convert to JSON."""
        for option in options:
            given = getattr(self, option)
            valid = np.iterable(given) and all(map(is_number, given))
            self._require(option, valid, "a list of numbers")
            object.__setattr__(self, option, tuple(map(float, given)))


def is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def magnitude(values: np.ndarray) -> np.ndarray:
    """(n,) largest absolute value of each row."""
    return np.maximum(values.max(axis=1), -values.min(axis=1))


def is_flat(values: np.ndarray) -> np.ndarray:
    """(n,) whether each row is constant, up to rounding."""
    top, bottom = values.max(axis=1), values.min(axis=1)
    return top - bottom <= ROUNDING * np.maximum(top, -bottom)


def clear_rounding(remainder: np.ndarray, source: np.ndarray) -> np.ndarray:
    """Zero, in place, the rows where a subtraction from ``source`` left only rounding noise.

    A later scaling step no longer knows the source's magnitude, and would blow that noise up.
    """
    remainder[magnitude(remainder) <= ROUNDING * magnitude(source)] = 0
    return remainder
