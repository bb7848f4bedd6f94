import numpy as np
import pytest

from raman_dl import RamanError, Spectra, read
from raman_dl.preprocess import Calibrate
from raman_dl.preprocess.calibrate import STANDARDS

TRUE_AXIS = np.arange(300, 1800, 1.7)


def measured(lines, error):
    """A simulated standard on an axis that reads ``error`` cm-1 too high, with a cosmic ray."""
    rng = np.random.default_rng(0)
    bands = 1 / (1 + ((TRUE_AXIS - np.array(lines)[:, None]) / 4) ** 2)
    values = rng.uniform(200, 1000, len(lines)) @ bands + 0.3 * TRUE_AXIS
    values[np.searchsorted(TRUE_AXIS, lines[0]) + 7] += 5000
    return Spectra(TRUE_AXIS + error, values + rng.normal(size=len(values)))


@pytest.mark.parametrize("standard", ["polystyrene", "paracetamol", "cyclohexane"])
@pytest.mark.parametrize("shift", [-9.0, 0.0, 7.0])
def test_a_planted_shift_stretch_and_bow_are_undone(standard, shift):
    along = (TRUE_AXIS - 1050) / 750
    spectra = measured(STANDARDS[standard], shift + 4 * along + 1.5 * along**2)
    step = Calibrate.from_standard(spectra, standard)
    axis, values = step(spectra.wavenumber, spectra.intensity)
    between = np.abs(TRUE_AXIS - 1030) < 400
    assert np.abs(axis - TRUE_AXIS)[between].max() < 0.2
    assert np.abs(step.residuals).max() < 0.3
    assert np.array_equal(values, spectra.intensity)


@pytest.mark.parametrize("standard", ["Silicon", [520.7]])
def test_one_line_gives_a_shift(standard):
    spectra = measured([520.7], 3.3)
    corrected = Calibrate.from_standard(spectra, standard).corrected(spectra.wavenumber)
    np.testing.assert_allclose(corrected, TRUE_AXIS, atol=0.1)


@pytest.mark.parametrize("sample", STANDARDS)
def test_another_substance_is_refused(sample):
    for standard in set(STANDARDS) - {sample}:
        with pytest.raises(RamanError, match="does not look like the standard"):
            Calibrate.from_standard(measured(STANDARDS[sample], 0), standard)


def test_listed_peaks_land_on_their_lines_and_the_correction_is_not_extrapolated():
    step = Calibrate((602, 1604), (600, 1600), order=1)
    np.testing.assert_allclose(
        step.corrected(np.array([100, 602, 1103, 3000])), [98, 600, 1100, 2996]
    )
    with pytest.raises(RamanError, match="folds the axis"):
        Calibrate((600, 1600), (1600, 600), order=1)(TRUE_AXIS, TRUE_AXIS[None])
    with pytest.raises(RamanError, match="order=2"):
        Calibrate((602, 1604), (600, 1600), order=2)


@pytest.mark.parametrize(
    "name", ["bwtek/polystyrene_532", "horiba/polystyrene", "witec_txt/polystyrene"]
)
def test_real_polystyrene_is_calibrated_and_real_tissue_is_not_taken_for_it(name, shared):
    step = Calibrate.from_standard(read(shared / "instruments" / f"{name}.txt"), "polystyrene")
    assert len(step.observed) >= 10 and np.abs(step.residuals).max() < 2
    with pytest.raises(RamanError, match="does not look like"):
        Calibrate.from_standard(
            read(shared / "data" / "cartilage_map.h5").take([0, 1]), "polystyrene"
        )
