"""Brings a recording onto an ascending axis in cm-1, without gaps."""

import numpy as np

from raman_dl.errors import RamanError
from raman_dl.io.options import Request
from raman_dl.io.recording import Recording, require_points

_SHIFT_RANGE = (-1500.0, 5500.0)
"""Raman shifts that an instrument can reach, in cm-1."""


def gap_limit(points: int) -> int:
    """Empty cells allowed in one spectrum: 2% of its points, or 5 if that is not over a quarter."""
    return max(points // 50, min(5, points // 4))


def clean(recording: Recording, request: Request) -> str:
    """Change the recording in place, and return a description of its native axis.

    Intensities that are mapped from disk keep their order and are not searched for gaps.
    """
    if request.given_axis is not None:
        if len(request.given_axis) != len(recording.axis):
            raise RamanError(
                f"It has {len(recording.axis)} points, and {request.axis} has "
                f"{len(request.given_axis)}. Check both files."
            )
        recording.axis, recording.unit = request.given_axis, None
    recording.axis = np.asarray(recording.axis, dtype=np.float64)
    require_points(len(recording.axis))
    mapped = isinstance(recording.values, np.memmap)
    if not mapped:
        with np.errstate(over="ignore"):
            recording.values = recording.values.astype(np.float32, order="C", copy=False)
    if not np.isfinite(recording.axis).all():
        _drop_points_without_axis(recording)
    unit = _unit(recording, request)
    native = recording.axis
    if unit == "nm":
        _to_shift(recording, request)
    _ascend(recording)
    if not mapped and not np.isfinite(recording.values).all():
        _fill_gaps(recording)
    return f"{native.min():.6g} to {native.max():.6g} {unit}, {len(native)} points"


def _unit(recording: Recording, request: Request) -> str:
    unit = request.unit or recording.unit
    if unit is None and request.laser and recording.axis.min() > 0:
        shift = 1e7 / request.laser - 1e7 / recording.axis
        unit = "nm" if _SHIFT_RANGE[0] < shift.min() and shift.max() < _SHIFT_RANGE[1] else None
    if unit not in (None, "cm-1", "nm"):
        raise RamanError(
            f"Its axis is in {unit}. Export it as Raman shift, pass the axis with --axis FILE, or "
            "pass --unit cm-1 if these numbers are Raman shifts."
        )
    return unit or "cm-1"


def _to_shift(recording: Recording, request: Request) -> None:
    laser = request.laser or recording.laser
    if laser is None:
        raise RamanError(
            "Its axis is in nm, and it does not say which laser was used. Pass the wavelength "
            "with --laser NM, or --unit cm-1 if these numbers are Raman shifts."
        )
    if recording.axis.min() <= 0:
        raise RamanError("Its axis reaches 0, so it cannot be in nm. Pass --unit cm-1.")
    recording.axis = 1e7 / laser - 1e7 / recording.axis
    differs = recording.laser and abs(recording.laser - laser) > 1
    instead = f", although the file says {recording.laser:g} nm" if differs else ""
    recording.changes[f"Converted from nm with a laser of {laser:g} nm{instead}"] = 0


def _ascend(recording: Recording) -> None:
    axis = recording.axis
    if axis[0] > axis[-1]:
        recording.axis = axis = axis[::-1]
        recording.values = recording.values[:, ::-1]
    if (axis[1:] > axis[:-1]).all():
        return
    order = np.argsort(axis)
    recording.axis, recording.values = axis[order], np.asarray(recording.values)[:, order]
    repeated = recording.axis[1:][np.diff(recording.axis) == 0]
    if len(repeated):
        raise RamanError(
            f"Its axis has {repeated[0]:g} more than once. Remove the repeat, export with more "
            "decimals, or pass --layout if it was read the wrong way round."
        )
    recording.changes["Points sorted, as the axis was out of order"] = 0


def _drop_points_without_axis(recording: Recording) -> None:
    known = np.isfinite(recording.axis)
    lost = int(np.isfinite(recording.values[:, ~known]).any(axis=0).sum())
    if lost > gap_limit(len(known)):
        raise RamanError(f"Its axis has {lost} empty cells. Fill them in, or export it again.")
    if lost:
        recording.changes["Points dropped for an empty cell in the axis"] = lost
    recording.axis, recording.values = recording.axis[known], recording.values[:, known]
    require_points(len(recording.axis))


def _fill_gaps(recording: Recording) -> None:
    """Interpolate inside each spectrum. A gap at an end shortens the axis instead."""
    axis, values = recording.axis, recording.values.copy()
    known = np.isfinite(values)
    gaps = len(axis) - known.sum(axis=1)
    worst, limit = int(gaps.argmax()), gap_limit(len(axis))
    if gaps[worst] > limit:
        names = recording.meta.get("name", recording.meta.get("id"))
        which = f"'{names[worst]}'" if names is not None else worst + 1
        raise RamanError(
            f"Spectrum {which} has {gaps[worst]} empty or infinite cells in {len(axis)}, and at "
            f"most {limit} are interpolated. Fill them in, or remove that spectrum."
        )
    for row in np.flatnonzero(gaps):
        good = known[row]
        values[row, ~good] = np.interp(axis[~good], axis[good], values[row, good])
    kept = slice(known.argmax(axis=1).max(), len(axis) - known[:, ::-1].argmax(axis=1).max())
    recording.axis, recording.values = axis[kept], values[:, kept]
    for change, count in (
        ("Empty cells interpolated", int((~known[:, kept]).sum())),
        ("Points dropped for empty cells at an end", len(axis) - len(recording.axis)),
    ):
        if count:
            recording.changes[change] = count
