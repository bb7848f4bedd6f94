"""Finds the axis, the intensities and the metadata among a file's arrays."""

from collections.abc import Callable

import numpy as np

from raman_dl.errors import RamanError, listing
from raman_dl.io.headings import (
    axis_rank,
    column_names,
    is_counter,
    is_intensity,
    is_ordered,
    looks_like_axis,
    unit_of,
)
from raman_dl.io.options import Request
from raman_dl.io.recording import Recording, ambiguous, matching

Arrays = dict[str, np.ndarray]


def from_arrays(loaded: dict[str, np.ndarray | None], request: Request) -> Recording:
    arrays, numeric = _usable(loaded)
    axis_name = "" if request.given_axis is not None else _find_axis(numeric, request.axis)
    axis = numeric[axis_name] if axis_name else request.given_axis
    others = {name: array for name, array in numeric.items() if name != axis_name}
    name = _find_intensity(others, axis, request)
    if axis is None:
        recording = _with_axis_inside(name, others[name], request)
    else:
        recording = _oriented(name, others[name], axis, request)
        recording.unit = unit_of(_leaf(axis_name), axis) if axis_name else None
    columns = {
        _leaf(other): array
        for other, array in arrays.items()
        if other not in (name, axis_name) and array.dtype.kind in "fiubUSO"
        if np.atleast_1d(array).shape == recording.values.shape[:1]
    }
    for column, array in zip(column_names(list(columns)), columns.values(), strict=True):
        recording.meta.setdefault(column, np.atleast_1d(array))
    if pickled := [name for name, array in loaded.items() if array is None]:
        change = (
            f"Arrays of Python objects skipped; save them with astype(str) ({listing(pickled)})"
        )
        recording.changes[change] = 0
    return recording


def read_axis(loaded: dict[str, np.ndarray | None]) -> Recording:
    """The axis in a file of its own."""
    numeric = _usable(loaded)[1]
    if not (name := _find_axis(numeric, None)):
        raise RamanError("It has no array of numbers in order. Check --axis.")
    axis = numeric[name]
    return Recording(axis, np.empty((0, len(axis))), unit=unit_of(_leaf(name), axis))


def _usable(loaded: dict[str, np.ndarray | None]) -> tuple[Arrays, Arrays]:
    """All arrays without their sides of length 1, and those among them that hold numbers."""
    arrays = {name: np.squeeze(array) for name, array in loaded.items() if array is not None}
    return arrays, {name: a for name, a in arrays.items() if a.dtype.kind in "fiu" and a.size > 1}


def _find_axis(numeric: Arrays, wanted: str | None) -> str:
    """The name of the array that is the axis, or "" if none can be."""
    vectors = {name: array.astype(float) for name, array in numeric.items() if array.ndim == 1}
    if wanted:
        return _named(vectors, wanted, "axis")
    ordered = [name for name, array in vectors.items() if is_ordered(array)]
    ranks = {name: rank for name in ordered if (rank := axis_rank(_leaf(name))) is not None}
    found = [name for name, rank in ranks.items() if rank == min(ranks.values())]
    found = found or [name for name in ordered if not is_counter(vectors[name])]
    found = _narrowed(found, lambda name: looks_like_axis(vectors[name]))
    if len(found) > 1:
        raise RamanError(f"Several arrays could be the axis: {listing(found)}. Pass --axis NAME.")
    return found[0] if found else ""


def _find_intensity(arrays: Arrays, axis: np.ndarray | None, request: Request) -> str:
    if request.intensity:
        return _named(arrays, request.intensity, "intensity")
    found = [name for name, array in arrays.items() if axis is None or len(axis) in array.shape]
    found = _narrowed(found, lambda name: arrays[name].ndim > 1)
    found = _narrowed(found, lambda name: is_intensity(_leaf(name)) and _leaf(name) != "y")
    if len(found) != 1:
        shapes = listing(f"{name} {array.shape}" for name, array in arrays.items())
        fitting = f" that fits the axis of {len(axis)} points" if axis is not None else ""
        raise RamanError(
            f"It has {'more than one' if found else 'no'} array of intensities{fitting}. Pass "
            f"--intensity and --axis with the names to use. Its numeric arrays are: {shapes}."
        )
    return found[0]


def _oriented(name: str, array: np.ndarray, axis: np.ndarray, request: Request) -> Recording:
    """A spectrum, a matrix either way round, or a (y, x, axis) or (axis, y, x) cube."""
    ends = {"rows": array.ndim - 1, "columns": 0}
    fitting = {
        side
        for layout, side in ends.items()
        if array.shape[side] == len(axis) and request.layout in (None, layout)
    }
    if len(fitting) > 1:
        raise ambiguous(f"The axis fits both sides of {name}.")
    if not fitting or array.ndim > 3:
        raise RamanError(
            f"{name} has the shape {array.shape}, which does not fit an axis of {len(axis)} "
            "points. Check --intensity, --axis and --layout."
        )
    array = np.moveaxis(array, fitting.pop(), -1)
    recording = Recording(axis, array.reshape(-1, len(axis)))
    if array.ndim == 3:
        y, x = np.indices(array.shape[:2]).reshape(2, -1)
        recording.meta = {"x": x, "y": y}
    return recording


def _with_axis_inside(name: str, array: np.ndarray, request: Request) -> Recording:
    sides = {"rows": array, "columns": array.T} if array.ndim == 2 else {}
    found = [
        matrix
        for layout, matrix in sides.items()
        if request.layout in (None, layout) and looks_like_axis(matrix[0].astype(float))
    ]
    if len(found) > 1:
        raise ambiguous(f"Both the first row and the first column of {name} could be the axis.")
    if not found:
        raise RamanError("It has no axis. Pass --axis with the array or the file that holds it.")
    return Recording(found[0][0], found[0][1:])


def _named(arrays: Arrays, wanted: str, option: str) -> str:
    """By its path in the file, written with slashes or dots, or by the last part of that."""
    path = wanted if wanted in arrays else wanted.strip("/").replace(".", "/")
    found = [name for name in arrays if name == path]
    found = found or [name for name in arrays if _leaf(name) == path]
    found = found or matching(arrays, wanted, option)
    if len(found) > 1:
        raise RamanError(f"--{option} matches {listing(found)}. Give one of these in full.")
    return found[0]


def _narrowed(names: list[str], keep: Callable[[str], bool]) -> list[str]:
    return [name for name in names if keep(name)] or names


def _leaf(name: str) -> str:
    return name.rpartition("/")[2]
