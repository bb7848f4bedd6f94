"""A report in a real browser, with class names that would be code if they were not escaped."""

import csv
import html
import os
import shutil
import subprocess
from xml.etree import ElementTree

import pytest

HOSTILE = ("<script>document.title='ran'</script>", "=1+1", "$x^{ $")

# Loads the report in a frame, and writes what the browser made of it into the outer page.
PROBE = """<iframe src="report.html" onload="
const page = this.contentDocument, shown = [...page.images].filter(image => image.naturalWidth);
const counts = `scripts=${page.scripts.length} images=${shown.length}/${page.images.length} `;
document.body.textContent = counts + page.body.textContent"></iframe>"""


@pytest.fixture(scope="module")
def run(train_on, make_cohort):
    return train_on(make_cohort(classes=HOSTILE), "explain=true")


def test_the_report_shows_its_figures_and_runs_nothing(run, tmp_path):
    if not (browser := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    shutil.copy(run.folder / "report.html", tmp_path)  # alone, as it must be self-contained
    (tmp_path / "probe.html").write_text(PROBE)
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync allow-file-access-from-files dump-dom"
    flags += " no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [
        browser,
        *(f"--{flag}" for flag in flags.split()),
        f"--user-data-dir={tmp_path}/user",
    ]
    page = subprocess.run(
        [*command, (tmp_path / "probe.html").as_uri()], capture_output=True, text=True, timeout=300
    ).stdout
    figures = len(list(run.folder.glob("figures/*.png")))
    assert f"scripts=0 images={figures}/{figures}" in page
    assert all(name in html.unescape(page) for name in HOSTILE)


def test_names_stay_text_in_figures_and_tables(run):
    drawn = "".join(ElementTree.parse(run.folder / "figures/class_means.svg").getroot().itertext())
    assert all(name in drawn for name in HOSTILE)
    for path in run.folder.rglob("*.csv"):
        cells = [cell for row in csv.reader(path.read_text().splitlines()) for cell in row]
        assert not [cell for cell in cells if cell.startswith("=")], path
    assert set(run.predictions.label) == set(HOSTILE)
