import h5py
import numpy as np
import pytest

from raman_dl import RamanError, read, write


@pytest.mark.parametrize("megabytes", ["512", "0"])
def test_a_store_reads_back_equal_in_memory_and_from_disk(
    tmp_path, make_cohort, monkeypatch, megabytes
):
    cohort = make_cohort()
    meta = cohort.meta.assign(**{"dose/kg %": np.arange(len(cohort)) / 3, "note": "µ"})
    cohort = cohort.replace(meta=meta, notes=["Resampled."])
    write(tmp_path / "a.h5", cohort)
    monkeypatch.setenv("RAMAN_DL_MEMORY_MB", megabytes)
    stored = read(tmp_path / "a.h5")
    assert (stored.on_disk, stored.simulated, stored.notes) == (
        megabytes == "0",
        True,
        cohort.notes,
    )
    assert stored.fingerprint() == cohort.fingerprint()
    rows = [70, 3, 3, 50, 0]
    np.testing.assert_array_equal(stored.take(rows).intensity, cohort.intensity[rows])


def test_a_cut_or_newer_store_is_refused_by_name(tmp_path, make_cohort):
    write(tmp_path / "a.h5", make_cohort())
    (tmp_path / "cut.h5").write_bytes((tmp_path / "a.h5").read_bytes()[:9000])
    with pytest.raises(RamanError, match=r"cut\.h5.*damaged"):
        read(tmp_path / "cut.h5")
    with h5py.File(tmp_path / "a.h5", "r+") as file:
        file.attrs["version"] = 2
    with pytest.raises(RamanError, match=r"a\.h5.*Upgrade"):
        read(tmp_path / "a.h5")
