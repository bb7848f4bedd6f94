import numpy as np
import pytest

import raman_dl
from raman_dl import RamanError, Spectra, read, write
from raman_dl.spectra import concatenate


def test_a_descending_axis_is_sorted_with_its_intensities():
    spectra = Spectra([3, 2, 1], [[30, 20, 10]])
    assert spectra.wavenumber.tolist() == [1, 2, 3]
    assert spectra.intensity.tolist() == [[10, 20, 30]]


@pytest.mark.parametrize(
    ("axis", "values", "meta", "message"),
    [
        ([1, 2, 3], [[1, np.nan, 3]], None, "spectrum 0 at 2 cm-1"),
        ([1, 2, 3], [[1, 2, 1e300]], None, "infinite"),
        ([1, 2, 2], [[1, 2, 3]], None, "repeats"),
        ([1, 2], [[1, 2, 3]], None, "do not fit"),
        ([1, 2], np.empty((0, 2)), None, "no spectra"),
        ([1, 2], [[1, 2]], {"label": ["a", "b"]}, "2 rows for 1 spectra"),
    ],
)
def test_bad_arrays_are_refused(axis, values, meta, message):
    with pytest.raises(RamanError, match=message):
        Spectra(axis, values, meta)


def test_data_on_disk_gives_the_same_rows_and_hash(make_cohort, tmp_path, monkeypatch):
    cohort, rows = make_cohort(), [70, 3, 3, 41]
    write(tmp_path / "a.h5", cohort)
    monkeypatch.setenv("RAMAN_DL_MEMORY_MB", "0.001")
    stored = read(tmp_path / "a.h5")
    assert stored.on_disk and stored.simulated
    assert np.array_equal(stored.take(rows).intensity, cohort.intensity[rows])
    assert np.array_equal(concatenate(list(stored.blocks(7))).intensity, cohort.intensity)
    assert stored.fingerprint() == cohort.fingerprint()


def test_the_hash_follows_values_and_labels(make_cohort):
    cohort = make_cohort()
    changed = [
        cohort,
        cohort.replace(intensity=cohort.intensity + 1),
        cohort.replace(meta=cohort.meta.assign(label=cohort.column("label")[::-1])),
    ]
    assert len({spectra.fingerprint() for spectra in changed}) == 3


@pytest.mark.parametrize("call", [raman_dl.resolve, raman_dl.cluster])
def test_an_empty_selection_and_a_misspelt_option_are_refused(call, make_cohort, tmp_path):
    cohort = make_cohort()
    with pytest.raises(RamanError, match="no spectra"):
        call(cohort.take(cohort.column("label") == "absent"), tmp_path)
    with pytest.raises(RamanError, match="no option sede"):
        call(cohort, tmp_path, sede=1)
