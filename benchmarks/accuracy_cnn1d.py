"""Balanced accuracy of cnn1d per spectrum, on the real cohorts' own folds, over three seeds.

Further overrides are passed on: python benchmarks/accuracy_cnn1d.py augment=none
"""

import sys
import tempfile
from contextlib import redirect_stdout
from io import StringIO

import numpy as np
from harness import SHARED

from raman_dl import train


def accuracy(cohort: str, seed: int) -> float:
    data = ["data=file", f"data.path={SHARED}/data/{cohort}.h5", "split=column", "preprocess=snv"]
    with tempfile.TemporaryDirectory() as folder, redirect_stdout(StringIO()):
        options = [f"seed={seed}", f"output_dir={folder}", "explain=false", *sys.argv[1:]]
        run = train("model=cnn1d", *data, *options)
    return run.metrics["spectrum"]["balanced_accuracy"]["value"]


if __name__ == "__main__":
    for cohort in ("mouse_colon", "covid_serum"):
        found = np.array([accuracy(cohort, seed) for seed in range(3)])
        print(f"{cohort}: {found.mean():.3f} {found.round(3)}", flush=True)
