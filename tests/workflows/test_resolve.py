import json

import h5py
import numpy as np
import pandas as pd
import pytest

import raman_dl
from raman_dl.cli import main
from raman_dl.errors import RamanError
from raman_dl.preprocess import Despike, Pipeline
from raman_dl.report.maps import map_plate
from raman_dl.simulate.oral import AXIS, oral_references, simulate_oral
from raman_dl.spectra import Spectra

LIBRARY = oral_references()


@pytest.fixture(scope="module")
def tissue():
    """A 10 x 12 map of keratin, collagen and fluorescence, with one cosmic ray."""
    rng = np.random.default_rng(0)
    amounts = np.c_[rng.dirichlet([0.3, 0.3], 120), rng.uniform(0.5, 1.5, 120)]
    pure = np.vstack([LIBRARY.intensity[:2], np.exp(-AXIS / 1500)])
    counts = rng.poisson(3000 * amounts @ pure).astype(float)
    counts[7, 400] += 50_000
    y, x = np.divmod(np.arange(120), 12)
    return Spectra(AXIS, counts, {"x": x, "y": y}, simulated=True)


def test_the_command_writes_a_whole_result_and_replaces_only_its_own(tissue, tmp_path, capsys):
    source, library, out = tmp_path / "map.h5", tmp_path / "library.h5", tmp_path / "out"
    raman_dl.write(source, tissue)
    names = ["keratin", "<b>=collagen", "cells", "blood"]
    raman_dl.write(library, LIBRARY.replace(meta=pd.DataFrame({"label": names})))
    with pytest.raises(SystemExit) as stop:
        main(
            [
                *map(
                    str,
                    ("resolve", source, "-o", out, "--reference", library, "--marker", "Keratin"),
                )
            ]
        )
    assert stop.value.code == 0
    assert "positive for keratin" in capsys.readouterr().out

    facts = json.loads((out / "resolution.json").read_text())
    assert facts["components"] == 3
    assert facts["converged"] and facts["positive"] and facts["simulated"]
    assert len(facts["runs"]) == 7
    components, residuals = (raman_dl.read(out / f"{n}.h5") for n in ("components", "residuals"))
    amounts = pd.read_csv(out / "abundances.csv").filter(like="abundance_").to_numpy()
    with h5py.File(out / "components.h5") as file:
        np.testing.assert_allclose(file["abundance"][:], amounts, rtol=1e-5)
    rebuilt = amounts @ components.intensity + residuals.intensity
    np.testing.assert_allclose(rebuilt, Pipeline([Despike()])(tissue).intensity, atol=0.1)
    assert rebuilt[7, 400] < tissue.intensity[7, 400] - 45_000
    as_text = raman_dl.read(out / "components.csv")
    np.testing.assert_allclose(as_text.intensity, components.intensity, atol=1e-6)
    assert set(pd.read_csv(out / "matches.csv")["reference"][:2]) == set(names[:2])
    page = (out / "report.html").read_text()
    assert "Simulated data" in page
    assert "<b>=collagen" not in page

    (out / "mine.txt").write_text("kept")
    with pytest.raises(RamanError, match="--overwrite"):
        raman_dl.resolve(source, out)
    raman_dl.resolve(source, out, restarts=0, overwrite=True)
    assert (out / "mine.txt").exists()
    assert not [*out.rglob("*matches*"), *tmp_path.rglob(".partial*")]
    with pytest.raises(RamanError, match="not an earlier result"):
        raman_dl.resolve(source, tmp_path, overwrite=True)


def test_a_map_on_disk_gives_the_same_result(tissue, tmp_path, monkeypatch):
    raman_dl.write(tmp_path / "map.h5", tissue)
    expected = raman_dl.resolve(tissue, restarts=0).resolution
    monkeypatch.setenv("RAMAN_DL_MEMORY_MB", "0.1")
    monkeypatch.setattr("raman_dl.spectra.BLOCK_VALUES", 25_000)
    streamed = raman_dl.resolve(tmp_path / "map.h5", restarts=0)
    assert streamed.spectra.on_disk
    np.testing.assert_allclose(streamed.resolution.spectra, expected.spectra, atol=1e-6)


def test_restarts_never_change_the_result(tissue):
    first, second = (raman_dl.resolve(tissue, restarts=n, seed=n).resolution for n in (0, 2))
    np.testing.assert_array_equal(first.spectra, second.spectra)


def test_calls_and_their_alerts(tissue):
    def call(**options):
        return raman_dl.resolve(tissue, restarts=0, **options)

    assert call(reference=LIBRARY.take([3])).positive is False
    assert call(reference=LIBRARY).positive is None
    lookalike = call(reference=LIBRARY, marker="cell protein", threshold=0.6)
    assert "than to cell protein" in lookalike.alerts()[-1]
    held = call(reference=LIBRARY.take([0]), fixed=LIBRARY.take([0]), crop=(600, 1850))
    assert "keratin" not in set(held.matches["component"])


def test_one_specimen_of_a_cohort():
    cohort = simulate_oral(1, 0, 0)
    resolved = raman_dl.resolve(cohort, specimen="Patient01-normal", restarts=0)
    assert resolved.abundance_table()["row"].tolist() == list(range(196, 392))
    with pytest.raises(RamanError, match="has: patient01-OSCC, patient01-normal"):
        raman_dl.resolve(cohort, specimen="other")


@pytest.mark.parametrize(
    "options",
    [
        {"marker": "keratin"},
        {"reference": LIBRARY, "marker": "actin"},
        {"reference": LIBRARY, "region": (1800, 800)},
        {"reference": LIBRARY, "baseline": "some"},
        {"threshold": float("nan")},
        {"restarts": -1},
        {"preset": "snv"},
    ],
)
def test_bad_input_is_refused_and_leaves_nothing(tissue, tmp_path, options):
    with pytest.raises(RamanError):
        raman_dl.resolve(tissue, tmp_path / "out", **options)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("meta", "drawn"),
    [
        ({"x": [0, 2, 0, 2], "y": [5, 5, 6, 6]}, "images"),
        ({"x": [0, 0.1, 0.2, 90], "y": [0, 0.1, 70, 0.2]}, "collections"),
        ({"x": [3, 1, 2, 0], "y": [1, 1, 1, 1]}, "lines"),
        ({"x": [0, 1, 0, 1], "y": [0, 1, 0, 1]}, "lines"),
        ({}, "lines"),
    ],
)
def test_maps_suit_their_positions(meta, drawn):
    axes = map_plate("m", pd.DataFrame(meta), pd.DataFrame({"a": [1.0, 2, 3, 4]}), "").figure.axes[
        0
    ]
    assert len(getattr(axes, drawn)) == 1
    if drawn == "images":
        assert axes.images[0].get_array().tolist() == [[1, 2], [3, 4]]
