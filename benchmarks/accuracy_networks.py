"""Balanced accuracy of each architecture at its defaults, on the real cohorts' own folds.

Further overrides are passed on: python benchmarks/accuracy_networks.py preprocess=snv
"""

import sys
import tempfile
from contextlib import redirect_stdout
from io import StringIO

from harness import SHARED

from raman_dl import sweep

if __name__ == "__main__":
    for cohort in ("mouse_colon", "covid_serum"):
        data = ["data=file", f"data.path={SHARED}/data/{cohort}.h5", "split=column"]
        jobs = ["model=mlp,ramannet,resnet1d,widecnn", "seed=0,1,2", "explain=false"]
        with tempfile.TemporaryDirectory() as folder, redirect_stdout(StringIO()):
            table = sweep(*data, *jobs, f"output_dir={folder}", *sys.argv[1:]).table
        shown = table[["model", "seeds", "balanced_accuracy", "seed_sd"]].round(3)
        print(cohort, shown.to_string(index=False), sep="\n", flush=True)
