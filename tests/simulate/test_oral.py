import numpy as np
import pytest

from raman_dl.errors import RamanError
from raman_dl.simulate.oral import simulate_oral


def test_the_cohort_has_the_papers_shape():
    cohort = simulate_oral()
    specimens = cohort.meta.groupby(["label", "specimen"]).size()
    assert cohort.simulated
    assert set(specimens) == {196}
    assert specimens.groupby("label").size().to_dict() == {"OSCC": 13, "normal": 11}
    assert cohort.meta.groupby("group")["label"].nunique().tolist() == [2] * 10 + [1] * 4
    assert not cohort.meta.duplicated(["specimen", "x", "y"]).any()


def test_the_seed_fixes_the_cohort():
    first, again, other = (simulate_oral(1, 0, 0, seed).intensity for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
    with pytest.raises(RamanError):
        simulate_oral(0, 0, 0)
