"""What every preprocessing step is."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np


class Step(ABC):
    """A frozen dataclass of plain values that treats each spectrum alone and learns nothing.

    That is what lets it run once, before the folds, and travel in a saved model as JSON.
    """

    name: ClassVar[str]

    @abstractmethod
    def __call__(self, axis: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Map an ascending (p,) axis in cm-1 and (n, p) values to new ones, leaving them be."""
