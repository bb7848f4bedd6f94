"""Any baseline of the pybaselines library, by name."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np

from raman_dl.errors import RamanError, listing
from raman_dl.preprocess.baseline import Baseline
from raman_dl.preprocess.ranges import window_points
from raman_dl.preprocess.step import is_flat, is_number

HALF_WINDOWS = ("half_window", "max_half_window")


@dataclass(frozen=True)
class LibraryBaseline(Baseline):
    """A method of ``pybaselines.Baseline``, run on one spectrum at a time.

    Args:
        method: its name, such as ``airpls`` or ``snip``.
        options: its keyword arguments. Where it takes a half window in points, ``window`` gives
            the full width in cm-1 instead.
    """

    name = "pybaselines"
    method: str
    options: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        methods = library_methods()
        known = isinstance(self.method, str) and self.method in methods
        self._require("method", known, f"one of {listing(methods, 99)}")
        self._require("options", isinstance(self.options, Mapping), "a mapping")
        accepted = methods[self.method] + ["window"] * bool(self._half_window())
        if unknown := [option for option in self.options if option not in accepted]:
            raise RamanError(
                f"The baseline '{self.method}' has no option '{unknown[0]}'. Its options are: "
                f"{listing(accepted, 30)}."
            )
        window = self.options.get("window", 1)
        self._require("options", is_number(window) and window > 0, "a window above 0 cm-1")

    def _half_window(self) -> str | None:
        return next((name for name in HALF_WINDOWS if name in library_methods()[self.method]), None)

    def _correct(self, axis: np.ndarray, values: np.ndarray) -> np.ndarray:
        import pybaselines

        options = dict(self.options)
        if "window" in options:
            options[str(self._half_window())] = window_points(options.pop("window"), axis) // 2
        fit = getattr(pybaselines.Baseline(axis, assume_sorted=True), self.method)
        corrected = np.zeros_like(values)
        try:
            for row in np.flatnonzero(~is_flat(values)):  # many methods divide by the spread
                spectrum = values[row].astype(np.float64)
                corrected[row] = spectrum - fit(spectrum, **options)[0]
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
            raise RamanError(
                f"The baseline '{self.method}' failed: {' '.join(str(error).split())}. Check its "
                "options against the pybaselines manual."
            ) from error
        return corrected


@cache
def library_methods() -> dict[str, list[str]]:
    """The options of each method that takes one spectrum."""
    import pybaselines

    methods = {}
    for name, method in inspect.getmembers(pybaselines.Baseline, inspect.isfunction):
        parameters = inspect.signature(method).parameters
        # collab_pls shares weights between spectra, which would leak across folds.
        if list(parameters)[1:2] == ["data"] and not name.startswith(("_", "collab")):
            methods[name] = list(parameters)[2:]
    return methods
