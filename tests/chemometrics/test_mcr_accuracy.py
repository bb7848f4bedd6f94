"""A few seeds of the study in benchmarks/accuracy_mcr.py, on real spectra."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import raman_dl

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def study():
    path = Path(__file__).resolve().parents[2] / "benchmarks" / "accuracy_mcr.py"
    return SimpleNamespace(**runpy.run_path(str(path)))


@pytest.mark.parametrize("scene", ["dirichlet", "background"])
def test_keratin_is_found_in_mixtures_and_only_where_it_is(study, shared, scene):
    data, seeds = shared / "data", range(200, 210)
    holding = study.scores(data, study.mixtures(data, scene, True, seeds))
    assert ((holding["components"] == 5) & (holding["bands"] <= 0.15)).mean() >= 0.9
    assert study.scores(data, study.mixtures(data, scene, False, seeds))["bands"].min() > 0.26


def test_cartilage_is_positive_only_with_a_keratin_patch(study, shared):
    data = shared / "data"
    options = {"reference": data / "biomolecules.csv", "marker": "keratin", "restarts": 0}
    plain = raman_dl.resolve(data / "cartilage_map.h5", **options)
    assert plain.positive is False
    assert plain.matches["reference"][0].startswith("collagen")
    for patched in study.cartilage_maps(data, True, range(6)):
        assert raman_dl.resolve(patched, **options).positive


def test_a_cartilage_component_outlines_each_of_the_authors_clusters(shared):
    resolved = raman_dl.resolve(shared / "data" / "cartilage_map.h5", restarts=0)
    clusters, amounts = resolved.spectra.column("cluster"), resolved.resolution.abundances
    for name in ("cell", "matrix"):
        assert np.corrcoef(clusters == name, amounts.T)[0, 1:].max() > 0.6
