"""How well clusters, whose numbers are arbitrary, agree with classes."""

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import adjusted_rand_score, matthews_corrcoef


def match_clusters(labels: np.ndarray, clusters: np.ndarray) -> dict[int, str]:
    """The class of each cluster, one to one, so that the most spectra agree. Spares get none."""
    counts = pd.crosstab(clusters, labels)
    rows, columns = linear_sum_assignment(counts, maximize=True)
    return {
        int(counts.index[r]): str(counts.columns[c]) for r, c in zip(rows, columns, strict=True)
    }


def agreement(
    labels: np.ndarray, clusters: np.ndarray, matched: dict[int, str]
) -> dict[str, float]:
    """MCC and accuracy after matching, and the adjusted Rand index, which needs no matching."""
    truth, names = pd.factorize(labels)
    called = pd.Index(names).get_indexer(pd.Index([matched.get(k) for k in clusters]))
    return {
        "mcc": float(matthews_corrcoef(truth, called)),
        "accuracy": float(np.mean(truth == called)),
        "ari": float(adjusted_rand_score(truth, clusters)),
    }
