import numpy as np
import pybaselines
import pytest
from numpy.polynomial import Polynomial as Fit
from scipy import ndimage

from raman_dl import RamanError
from raman_dl.preprocess import ArPLS, AsLS, LibraryBaseline, Morphological, Polynomial, Vancouver

AXIS = 1e7 / 785 - 1e7 / np.linspace(810, 915, 500)  # even in wavelength, as on a real detector


def background(axis):
    return 3000 * np.exp(-(((axis - 900) / 1500) ** 2))


@pytest.fixture(scope="module")
def values():
    """More spectra than the Whittaker kernel has lanes, so that lanes are refilled."""
    rng = np.random.default_rng(0)
    bands = 1 / (1 + ((AXIS - rng.uniform(450, 1750, (8, 1))) / rng.uniform(4, 15, (8, 1))) ** 2)
    signal = rng.uniform(100, 1000, (45, 8)) @ bands + rng.uniform(0, 2, (45, 1)) * background(AXIS)
    return (signal + 10 * rng.normal(size=signal.shape)).astype(np.float32)


def error_by_peak_height(ours, expected):
    return (np.abs(ours - expected).max(axis=1) / expected.max(axis=1)).max()


def by_library(values, method, **options):
    fit = getattr(pybaselines.Baseline(AXIS), method)
    return np.array([row - fit(row, **options)[0] for row in values.astype(float)])


@pytest.mark.parametrize(
    ("step", "method", "options"),
    [
        (AsLS(lam=1e6), "asls", {"lam": 1e6}),
        (AsLS(lam=1e3, p=0.1, max_iter=2), "asls", {"lam": 1e3, "p": 0.1, "max_iter": 2}),
        (ArPLS(lam=1e5), "arpls", {"lam": 1e5}),
        (ArPLS(lam=1e8, tol=0.05), "arpls", {"lam": 1e8, "tol": 0.05}),
        (Polynomial(order=4), "modpoly", {"poly_order": 4}),
        (Polynomial(order=3, max_iter=0), "poly", {"poly_order": 3}),
        (LibraryBaseline("airpls", {"lam": 1e5}), "airpls", {"lam": 1e5}),
        (LibraryBaseline("snip", {"window": 115}), "snip", {"max_half_window": 20}),
    ],
)
def test_baselines_equal_pybaselines(values, step, method, options):
    assert error_by_peak_height(step(AXIS, values)[1], by_library(values, method, **options)) < 1e-5


def test_vancouver_follows_its_recipe(values):
    def recipe(spectrum):
        fit = Fit.fit(AXIS, spectrum, 5)
        deviation = np.std(spectrum - fit(AXIS))
        kept = spectrum <= fit(AXIS) + deviation
        x, y = AXIS[kept], spectrum[kept]
        for _ in range(100):
            fit = Fit.fit(x, y, 5)
            previous, deviation = deviation, np.std(y - fit(x))
            y = np.minimum(y, fit(x) + deviation)
            if abs(deviation - previous) / deviation < 0.05:
                break
        return spectrum - fit(AXIS)

    ours = Vancouver()(AXIS, values)[1]
    assert error_by_peak_height(ours, np.array(list(map(recipe, values.astype(float))))) < 1e-5
    # pybaselines takes the deviation over the dropped points too, so it is only close.
    assert error_by_peak_height(ours, by_library(values, "imodpoly", poly_order=5, tol=0.05)) < 0.03


@pytest.mark.parametrize("points", [3, 41, 63, 65])
def test_morphological_equals_scipy(values, points):
    opened = ndimage.grey_opening(values.astype(float), size=(1, points), mode="nearest")
    expected = values - ndimage.uniform_filter1d(opened, points, mode="nearest")
    np.testing.assert_allclose(Morphological(points=points)(AXIS, values)[1], expected, atol=5e-3)


@pytest.mark.parametrize("step", [AsLS(), ArPLS(), Vancouver(), Polynomial()], ids=lambda s: s.name)
@pytest.mark.parametrize("points", [700, 50_000, 300_000])
def test_a_planted_band_survives_at_any_density_of_points(step, points):
    axis = np.linspace(400, 1800, points)
    band = 1000 * 0.5 ** (((axis - 1000) / 10) ** 2)
    noise = np.random.default_rng(0).normal(size=(1, points))
    corrected = step(axis, (band + background(axis) + noise).astype(np.float32))[1]
    assert np.abs(corrected - noise - band).max() < 50


def test_an_enormous_penalty_gives_a_straight_line(values):
    line = values[0] - AsLS(lam=1e30)(AXIS, values[:1])[1][0]
    index = np.arange(len(AXIS))
    np.testing.assert_allclose(line, Fit.fit(index, line, 1)(index), atol=2e-3 * line.max())


def test_pure_background_leaves_zeros_rather_than_rounding_noise():
    ramp = (1000 + 3.3 * np.arange(500)[None]).astype(np.float32)
    for step in (AsLS(), ArPLS(), Vancouver(), Polynomial()):
        assert not step(np.arange(500.0), ramp)[1].any()


def test_errors(values):
    with pytest.raises(RamanError, match="needs 7 points"):
        Vancouver()(AXIS[:6], values[:, :6])
    with pytest.raises(RamanError, match="at least two steps"):
        Morphological(window=1)(AXIS, values)
    with pytest.raises(RamanError, match=r"no option 'lambda'.*lam"):
        LibraryBaseline("airpls", {"lambda": 1})
    with pytest.raises(RamanError, match="'airpls' failed"):
        LibraryBaseline("airpls", {"lam": -1})(AXIS, values)
    with pytest.raises(RamanError, match="Give one of"):
        LibraryBaseline("collab_pls")
