"""Each command as users call it, on a small simulated input and on one ten times as large.

A command's time includes starting Python. The same job is then timed as a call in this process,
whose libraries are loaded already: the difference is the cost of starting.
"""

import shutil
import sys
import tempfile
from contextlib import chdir, redirect_stderr, redirect_stdout
from io import StringIO
from pathlib import Path

import numpy as np
from harness import run_command, seconds

import raman_dl
from raman_dl.simulate.clinical import simulate_colorectal
from raman_dl.simulate.ims import simulate_ims
from raman_dl.simulate.oral import simulate_oral
from raman_dl.workflows.importing import import_files
from raman_dl.workflows.overview import summarise
from raman_dl.workflows.preprocess import preprocess

COMMAND = Path(sys.executable).with_name("raman-dl")
DATA = "data=file data.path=cohort.h5"
CNN = f"model=cnn1d {DATA} split=holdout trainer.max_epochs=2"
UNMIX = "model=spectral_decomposition data=mixtures data.references=pure.h5 data.measured=mix.h5"


def training(options: str, name: str) -> tuple:
    words = [*options.split(), f"output_dir={name}"]
    return f"train {' '.join(words)}", name, lambda: raman_dl.train(*words)


# command, what it writes, the same job in Python. Later jobs use the outputs of earlier ones.
JOBS = [
    ("import lab --pattern {label}/{group}_*.txt -o cohort.h5", "cohort.h5",
     lambda: import_files("lab", "cohort.h5", pattern="{label}/{group}_*.txt")),
    ("info cohort.h5", "", lambda: summarise(raman_dl.read("cohort.h5"))),
    ("preprocess cohort.h5 -o clean.h5", "clean.h5", lambda: preprocess("cohort.h5", "clean.h5")),
    training(f"model=pca_lda {DATA} split=holdout", "lda"),
    training(CNN, "cnn"),
    ("predict cnn cohort.h5 -o p.csv", "p.csv", lambda: raman_dl.predict("cnn", "cohort.h5")),
    ("explain cnn -m gradient", "", lambda: raman_dl.explain_run("cnn", "gradient")),
    ("compare lda cnn -o both", "both", lambda: raman_dl.compare(["lda", "cnn"], "both")),
    ("cluster cohort.h5 -o groups", "groups", lambda: raman_dl.cluster("cohort.h5", "groups")),
    ("resolve map.h5 -o resolved", "resolved", lambda: raman_dl.resolve("map.h5", "resolved")),
    training(UNMIX, "unmix"),
]  # fmt: skip
FIXED = [
    ("--help", "", None),
    ("predict cnn one.txt -o one.csv", "one.csv", lambda: raman_dl.predict("cnn", "one.txt")),
    ("export cnn -o cnn.onnx", "cnn.onnx", lambda: raman_dl.export_onnx("cnn", "cnn.onnx")),
]


def write_inputs(count: int) -> None:
    rng, panel = np.random.default_rng(1), simulate_ims()
    tumour = simulate_oral(1, 0, 0, seed=7).take(slice(0, 196))
    sources = {"cohort": simulate_colorectal(seed=7), "map": tumour, "mix": panel.measured}
    for name, source in sources.items():
        drawn = source.take(np.resize(rng.permutation(len(source)), count))
        noisy = drawn.intensity * rng.normal(1, 0.005, drawn.intensity.shape)
        sources[name] = drawn.replace(intensity=noisy)
    grid = {"x": np.arange(count) % 20, "y": np.arange(count) // 20}
    raman_dl.write("map.h5", sources["map"].replace(meta=sources["map"].meta.assign(**grid)))
    raman_dl.write("mix.h5", sources["mix"])
    raman_dl.write("pure.h5", panel.references)
    cohort = sources["cohort"]
    for k, (row, meta) in enumerate(zip(cohort.intensity, cohort.meta.itertuples(), strict=True)):
        path = Path("lab", meta.label, f"{meta.group}_{k}.txt")
        path.parent.mkdir(parents=True, exist_ok=True)
        np.savetxt(path, np.c_[cohort.wavenumber, row], "%.3f")
    shutil.copy(path, "one.txt")


def measure(command: str, output: str, call, warm_up: bool) -> str:
    def clear() -> None:
        if output:
            shutil.rmtree(output) if Path(output).is_dir() else Path(output).unlink(missing_ok=True)

    in_python = ""
    if call:
        with redirect_stdout(StringIO()), redirect_stderr(StringIO()):
            in_python = f"{seconds(lambda: (clear(), call()), 1, warm_up):.2f} s"
    clear()
    taken, megabytes = run_command([COMMAND, *command.split()])
    return f"{taken:.2f} s, {megabytes:.0f} MB | {in_python}"


if __name__ == "__main__":
    cells: dict[str, list[str]] = {}
    for count, jobs in ((300, JOBS + FIXED), (3000, JOBS)):
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            write_inputs(count)
            for job in jobs:
                cells.setdefault(job[0], []).append(measure(*job, warm_up=count == 300))
    print("| `raman-dl` | 300 spectra: command | call | 3000 spectra: command | call |")
    print("|---" * 5 + "|")
    for command, found in cells.items():
        shown = command.replace(f" {DATA}", "").split(" output_dir")[0].split(" data")[0]
        print(f"| `{shown}` | {' | '.join([*found, ' | '][:2])} |")
    with tempfile.TemporaryDirectory() as folder:
        main = [COMMAND, "train", "model=cnn1d", "data=colon", f"output_dir={folder}"]
        print(
            "\n`raman-dl train model=cnn1d data=colon`: {:.0f} s, {:.0f} MB.".format(
                *run_command(main)
            )
        )
