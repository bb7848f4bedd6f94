import subprocess
import sys

import numpy as np
import pytest
from matplotlib.image import imread

from raman_dl import Spectra, read, write
from raman_dl.cli import main
from raman_dl.workflows.overview import summarise


def run(arguments):
    with pytest.raises(SystemExit, match=r"^0$"):
        main(arguments)


@pytest.fixture
def lab(tmp_path, monkeypatch, make_cohort):
    monkeypatch.chdir(tmp_path)
    cohort = make_cohort(groups=2, each=2)
    for k, (label, group) in enumerate(
        zip(cohort.meta["label"], cohort.meta["group"], strict=True)
    ):
        (tmp_path / "lab" / label).mkdir(parents=True, exist_ok=True)
        np.savetxt(f"lab/{label}/{group}_{k}.txt", np.c_[cohort.wavenumber, cohort.intensity[k]])
    return cohort


def test_import_then_info(lab, capsys):
    run(["import", "lab", "-o", "cohort.h5", "--pattern", "{label}/{group}_*.txt"])
    np.testing.assert_array_equal(read("cohort.h5").intensity, lab.intensity)
    capsys.readouterr()
    run(["info", "cohort.h5"])
    lines = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert ["8", "spectra", "from", "8", "files"] in lines
    assert ["tumour", "4", "2"] in lines
    assert ["p101", "2", "tumour", "2"] in lines


def test_nothing_is_overwritten_unasked(lab, tmp_path):
    (tmp_path / "cohort.h5").write_text("mine")
    with pytest.raises(SystemExit, match="--overwrite"):
        main(["import", "lab", "-o", "cohort.h5"])
    assert (tmp_path / "cohort.h5").read_text() == "mine"
    run(["import", "lab", "-o", "cohort.h5", "--overwrite"])
    with pytest.raises(SystemExit, match="one of the inputs"):
        main(["import", "cohort.h5", "-o", "cohort.h5", "--overwrite"])


def test_an_interrupted_import_leaves_no_output(lab, tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("raman_dl.io.store._write_column", interrupt)
    with pytest.raises(SystemExit):
        main(["import", "lab", "-o", "cohort.h5"])
    assert [path.name for path in tmp_path.iterdir()] == ["lab"]


def test_flags_and_shared_spectra_are_reported(make_cohort):
    cohort = make_cohort()
    values = cohort.intensity.copy()
    values[1], values[2], values[40] = 0, 5, values[0]
    overview = summarise(cohort.replace(intensity=values))
    assert dict(overview.flags[["flag", "rows"]].to_numpy()) == {
        "all zero": "1",
        "flat": "2",
        "duplicate": "40",
    }
    assert "p000 = p100" in overview.cautions[0]
    assert "simulated" in overview.facts[0]


def test_a_map_is_drawn_by_its_coordinates(tmp_path):
    rng = np.random.default_rng(0)
    y, x = np.indices((4, 5)).reshape(2, -1)
    spectra = Spectra(np.arange(400, 430), rng.normal(size=(20, 30)) + x[:, None], {"x": x, "y": y})
    for name, rows in (("a", np.arange(20)), ("b", rng.permutation(20))):
        write(tmp_path / f"{name}.h5", spectra.take(rows))
        run(["info", str(tmp_path / f"{name}.h5"), "--plot", str(tmp_path / f"{name}.png")])
    first, second = imread(tmp_path / "a.png"), imread(tmp_path / "b.png")
    assert first.shape[1] > 3 * first.shape[0]
    np.testing.assert_array_equal(first, second)


def test_info_loads_nothing_heavy(lab):
    script = (
        "import sys; from raman_dl.workflows.overview import summarise; from raman_dl import read;"
        "summarise(read('lab'));"
        "print({'numba', 'scipy', 'torch', 'matplotlib', 'openpyxl'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def test_a_name_that_the_console_cannot_show_stops_nothing(make_cohort, tmp_path, monkeypatch):
    write(tmp_path / "cohort.h5", make_cohort(classes=("健康", "tumour")))
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    command = [sys.executable, "-m", "raman_dl", "info", tmp_path / "cohort.h5"]
    assert b"??" in subprocess.check_output(command)
