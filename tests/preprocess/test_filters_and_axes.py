import numpy as np
import pytest
from scipy.signal import savgol_filter
from scipy.stats import zscore
from sklearn.preprocessing import minmax_scale, normalize

from raman_dl import RamanError, Spectra
from raman_dl.preprocess import (
    SNV,
    Area,
    Blank,
    Crop,
    Cut,
    MinMax,
    Resample,
    SavitzkyGolay,
    Vector,
    onto_axis,
)
from raman_dl.preprocess.ranges import contiguous_ranges

AXIS = 125.25 + 1.92736 * np.arange(301)
UNEVEN = 400 + np.cumsum(np.random.default_rng(1).uniform(0.5, 4, 301))
GAPPED = np.concatenate([np.arange(600, 900, 2.0), np.arange(2800, 3101, 2.0)])
VALUES = (100 + 10 * np.random.default_rng(0).normal(size=(4, 301))).astype(np.float32)


@pytest.mark.parametrize(
    ("options", "points"),
    [
        ({"window": 175}, 91),
        ({"points": 5, "order": 1}, 5),
        ({"points": 301, "order": 2}, 301),
        ({"window": 20, "derivative": 1}, 11),
        ({"points": 15, "order": 4, "derivative": 2}, 15),
    ],
)
def test_savgol_equals_scipy_on_an_even_axis(options, points):
    step = SavitzkyGolay(**options)
    expected = savgol_filter(VALUES.astype(float), points, step.order, step.derivative, 1.92736)
    np.testing.assert_allclose(step(AXIS, VALUES)[1], expected, atol=1e-4)


@pytest.mark.parametrize("derivative", [0, 1, 2])
def test_savgol_is_exact_for_a_cubic_on_an_uneven_axis(derivative):
    cubic = np.polynomial.Polynomial([1, -2, 3, 4], domain=[400, 1100])
    values = cubic(UNEVEN)[None].astype(np.float32)
    result = SavitzkyGolay(window=80, derivative=derivative)(UNEVEN, values)[1][0]
    expected = cubic.deriv(derivative)(UNEVEN)
    np.testing.assert_allclose(result, expected, atol=1e-3 * np.abs(expected).max())


def test_the_savgol_window_keeps_its_width_where_the_spacing_changes():
    axis = np.concatenate([np.arange(0, 200, 1.0), np.arange(200, 600, 4.0)])
    response = SavitzkyGolay(window=40, order=0)(axis, np.eye(len(axis), dtype=np.float32))[1]
    assert [np.ptp(axis[response[:, point] > 1e-4]) for point in (100, 250)] == [40, 40]


def test_the_derivative_of_a_ramp_holds_no_rounding_noise():
    ramp = (1000 + 0.37 * AXIS[None]).astype(np.float32)
    for derivative in (1, 2):
        assert not SNV()(*SavitzkyGolay(derivative=derivative)(AXIS, ramp))[1].any()


def test_savgol_errors():
    with pytest.raises(RamanError, match="odd number"):
        SavitzkyGolay(points=90)
    with pytest.raises(RamanError, match="derivative=2"):
        SavitzkyGolay(order=1, derivative=2)
    with pytest.raises(RamanError, match="Widen it to 8 cm-1"):
        SavitzkyGolay(window=5)(AXIS, VALUES)
    SavitzkyGolay(window=8)(AXIS, VALUES)
    with pytest.raises(RamanError, match="only 301 in a row"):
        SavitzkyGolay(window=1000)(AXIS, VALUES)


@pytest.mark.parametrize("size", [1e-25, 1.0, 1e25])
def test_scalings_equal_the_libraries_at_any_magnitude(size):
    exact = VALUES.astype(float)
    for step, expected in [
        (SNV(), zscore(exact, axis=1)),
        (Vector(), normalize(exact)),
        (MinMax(), minmax_scale(exact, axis=1)),
        (Area(), exact / np.trapezoid(exact, UNEVEN)[:, None]),
    ]:
        scaled = step(UNEVEN, VALUES * np.float32(size))[1]
        np.testing.assert_allclose(scaled, expected, atol=1e-5 * expected.max())


def test_area_leaves_out_gaps_and_refuses_a_negative_area():
    scaled = Area()(GAPPED, VALUES)[1]
    area = np.trapezoid(scaled[:, :150], GAPPED[:150]) + np.trapezoid(scaled[:, 150:], GAPPED[150:])
    np.testing.assert_allclose(area, 1, rtol=1e-5)
    with pytest.raises(RamanError, match="no positive area"):
        Area()(AXIS, -VALUES)


def test_only_holes_are_gaps():
    two_resolutions = np.concatenate([np.arange(600, 900, 1.0), np.arange(900, 2000, 12.0)])
    for axis in (AXIS, UNEVEN, two_resolutions, np.delete(AXIS, [50, 51]), AXIS[:2]):
        assert contiguous_ranges(axis) == [slice(0, len(axis))]
    assert contiguous_ranges(GAPPED) == [slice(0, 150), slice(150, 301)]


def test_crop_and_cut():
    assert len(Crop(125.25, 549.27)(AXIS, VALUES)[0]) == 221  # the DNA paper's low region
    axis, values = Cut(700, 2900)(GAPPED, VALUES)
    assert axis[[49, 50]].tolist() == [698, 2902]
    assert np.array_equal(values, VALUES[:, np.isin(GAPPED, axis)])
    with pytest.raises(RamanError, match="covers 600-898 and 2800-3100"):
        Crop(1000, 2000)(GAPPED, VALUES)
    with pytest.raises(RamanError, match="above low=900"):
        Crop(900, 700)
    with pytest.raises(RamanError, match="leaves nothing"):
        Cut(0, 5000)(AXIS, VALUES)


def test_resample_equals_numpy_and_neither_extrapolates_nor_fills_gaps():
    grid, values = Resample(1.5)(UNEVEN, VALUES)
    assert UNEVEN[0] <= grid[0] < UNEVEN[0] + 1.5 and UNEVEN[-1] - 1.5 < grid[-1] <= UNEVEN[-1]
    np.testing.assert_allclose(values, [np.interp(grid, UNEVEN, row) for row in VALUES], rtol=1e-6)
    grid = Resample(3)(GAPPED, VALUES)[0]
    assert not np.any((grid > 898) & (grid < 2800))
    for spacing in (1e-9, 1e4):
        with pytest.raises(RamanError, match="Choose a spacing"):
            Resample(spacing)(AXIS, VALUES)


def test_onto_axis_refuses_what_was_not_measured():
    spectra = Spectra(GAPPED, VALUES)
    shifted = onto_axis(spectra, GAPPED + 1)
    assert np.array_equal(shifted.intensity[:, 149], VALUES[:, 149])
    for target in (np.arange(590, 800, 2.0), np.arange(600, 3000, 2.0)):
        with pytest.raises(RamanError, match="is needed"):
            onto_axis(spectra, target)


def test_blank_subtracts_the_mean_of_the_blanks_on_the_axis_of_the_spectra():
    axis = np.linspace(100, 800, 50)
    references = Spectra(axis, [axis, 3 * axis, 99 * axis], {"label": ["blank", "Blank", "dye"]})
    step = Blank.from_spectra(references, scale=0.5)
    np.testing.assert_allclose(step(AXIS, VALUES)[1], VALUES - AXIS, atol=1e-3)
    with pytest.raises(RamanError, match="The blank covers 100-800"):
        step(GAPPED, VALUES)
