"""Sets the novelty limits on groups that the novelty model has not seen.

Limits set on its own training spectra are too tight: new patients lie further out.
"""

from dataclasses import replace

import numpy as np

from raman_dl.models.novelty import Novelty
from raman_dl.spectra import Spectra
from raman_dl.splits import grouped_folds

MOST_SPECTRA = 3000
QUANTILE = 0.99


def fit_novelty(spectra: Spectra) -> Novelty:
    """From preprocessed spectra with ``label`` and ``group`` columns."""
    sample = spectra.sample(MOST_SPECTRA)
    everything = np.arange(len(sample))
    folds = grouped_folds(sample.column("label"), sample.column("group"))
    measured = []
    for train, test in folds or [(everything, everything)]:
        novelty, held_out = Novelty.fit(sample.take(train)), sample.take(test)
        match = novelty.match_by_lag(held_out).max(axis=1)
        measured.append(novelty.measures(held_out) | {"match": match})
    pooled = {name: np.concatenate([part[name] for part in measured]) for name in measured[0]}
    high = {name: float(np.quantile(values, QUANTILE)) for name, values in pooled.items()}
    # The fewer the groups, the less they show of how far the next one may lie.
    margin = 1.1 + 3 / len(np.unique(sample.column("group")))
    step = float(np.median(np.diff(sample.wavenumber)))
    limits = {
        # Shapes have unit length, so a wholly foreign one leaves a residual of about 1.
        "residual": min(margin * high["residual"], (1 + high["residual"]) / 2) + 1e-3,
        "bands": margin * high["bands"] + 1e-3,
        "distance": 1.5 * margin * high["distance"],
        "shift": max(margin * high["shift"] + 0.5, 3.0, step / 2),
        "size": high["size"] + np.log(3),
        "match": 0.7 * float(np.quantile(pooled["match"], 0.05)),
        "noise": 0.7,
    }
    return replace(Novelty.fit(sample), limits=limits)
