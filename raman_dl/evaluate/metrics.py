"""Classification scores of out-of-fold predictions, with intervals from a bootstrap over groups.

A table of predictions has the columns ``group``, ``label``, ``fold``, ``predicted`` and
``p_<class>``, and a row for each spectrum or each specimen.
"""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import betaincinv

from raman_dl.splits import codes

DRAWS = 2000
TAIL = 0.025
MOST_CLUSTERS = 2000
"""More groups than this are pooled into this many clusters, which resample just as validly."""
MOST_RANKS = 256


def clusters(groups: Any) -> np.ndarray:
    """Number the units that the bootstrap draws."""
    numbers = codes(groups)
    shuffled = np.random.default_rng(0).permutation(numbers.max() + 1)
    return shuffled[numbers] % MOST_CLUSTERS if len(shuffled) > MOST_CLUSTERS else numbers


def bootstrap_weights(count: int, draws: int = DRAWS) -> np.ndarray:
    """(1 + draws, count) times that each cluster is drawn. The first row is the data as it is."""
    drawn = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), draws)
    return np.vstack([np.ones(count), drawn])


def weighted_scores(
    table: pd.DataFrame, classes: list[str], positive: str | None, weights: np.ndarray
) -> dict[str, np.ndarray]:
    """Each score under each row of ``weights``, which has a column for each of `clusters`.

    Sensitivity and specificity are those of ``positive`` against the rest, or else their mean over
    the classes. ``recalls`` and ``specificities`` have a column for each class.
    """
    index, cluster = pd.Index(classes), clusters(table["group"])
    truth, called = index.get_indexer(table["label"]), index.get_indexer(table["predicted"])
    shape = (weights.shape[1], len(classes))
    actual, said = (weights @ _counts(cluster, side, shape) for side in (truth, called))
    hits = weights @ _counts(cluster[truth == called], truth[truth == called], shape)
    total, present = actual.sum(axis=1, keepdims=True), actual[0] > 0
    with np.errstate(invalid="ignore", divide="ignore"):
        recalls, specificities = hits / actual, 1 - (said - hits) / (total - actual)
        spread = (total[:, 0] ** 2 - (said**2).sum(1)) * (total[:, 0] ** 2 - (actual**2).sum(1))
        mcc = (hits.sum(axis=1) * total[:, 0] - (said * actual).sum(axis=1)) / np.sqrt(spread)
    chosen = present if positive is None else index == positive
    return {
        "balanced_accuracy": _mean_of_known(recalls[:, present].T),
        "auc": _auc_within_folds(table, classes, truth, cluster, weights),
        "sensitivity": _mean_of_known(recalls[:, chosen].T),
        "specificity": _mean_of_known(specificities[:, chosen].T),
        "mcc": np.where(spread > 0, mcc, 0.0),
        "recalls": recalls,
        "specificities": specificities,
    }


def score(table: pd.DataFrame, classes: list[str], positive: str | None) -> dict[str, Any]:
    """``value``, ``low`` and ``high`` of each score, the same by class, and the confusion matrix.

    Repeats of a split are pooled, and the confusion matrix (rows are the truth) is their mean.
    """
    count = clusters(table["group"]).max() + 1
    draws = weighted_scores(table, classes, positive, bootstrap_weights(count))
    recalls, specificities = draws.pop("recalls"), draws.pop("specificities")
    groups = table["group"].nunique()
    scores: dict[str, Any] = {
        name: _with_unseen(values, groups, -1 if name == "mcc" else 0)
        for name, values in draws.items()
    }
    label, group = codes(table["label"]), codes(table["group"])
    scores["by_class"] = {}
    for k, name in enumerate(classes):
        own = np.isin(label, label[(table["label"] == name).to_numpy()][:1])
        scores["by_class"][name] = {
            "recall": _proportion(recalls[:, k], group[own]),
            "specificity": _proportion(specificities[:, k], group[~own]),
        }
    if positive is not None:
        scores["sensitivity"], scores["specificity"] = scores["by_class"][positive].values()
    index = pd.Index(classes)
    sides = (index.get_indexer(table[side]) for side in ("label", "predicted"))
    confusion = _counts(next(sides), next(sides), (len(classes),) * 2).toarray()
    repeats = table["repeat"].nunique() if "repeat" in table else 1
    return scores | {"count": round(len(table) / repeats), "confusion": confusion / repeats}


def interval(values: np.ndarray) -> dict[str, float]:
    """The estimate ``values[0]``, with the 95% percentile interval of the other values."""
    draws = values[1:][np.isfinite(values[1:])]
    if np.isnan(values[0]) or not len(draws):
        return dict.fromkeys(("value", "low", "high"), np.nan)
    low, high = np.quantile(draws, [TAIL, 1 - TAIL])
    value = float(values[0])
    return {"value": value, "low": float(min(low, value)), "high": max(high, value)}


def exact_interval(hits: int, count: int) -> dict[str, float]:
    """A proportion of independent trials, with its Clopper-Pearson 95% interval."""
    low = betaincinv(hits, count - hits + 1, TAIL) if hits else 0.0
    high = betaincinv(hits + 1, count - hits, 1 - TAIL) if hits < count else 1.0
    return {"value": hits / count, "low": float(low), "high": float(high)}


def roc_curve(scores: np.ndarray, is_positive: np.ndarray, grid: np.ndarray) -> np.ndarray:
    """The sensitivity at each false positive rate of ``grid``."""
    ranks = len(distinct := np.unique(scores)) - 1 - np.searchsorted(distinct, scores)
    false, true = (
        np.r_[0, np.cumsum(np.bincount(ranks[side], minlength=len(distinct)))] / side.sum()
        for side in (~is_positive, is_positive)
    )
    return np.interp(grid, false, true)


def _proportion(values: np.ndarray, groups: np.ndarray) -> dict[str, float]:
    """Exact where each group gives one row, and else by the bootstrap."""
    distinct = len(np.unique(groups))
    if distinct and distinct == len(groups):
        return exact_interval(round(values[0] * distinct), distinct)
    return _with_unseen(values, max(1, distinct))


def _with_unseen(values: np.ndarray, groups: int, worst: float = 0) -> dict[str, float]:
    """`interval` of a score from ``worst`` to 1, widened for kinds of patient that are missing.

    A bootstrap knows only the groups at hand, and sees no doubt in a perfect score. A kind as
    common as 1 - ``seen`` may be absent from so few, and might be called all wrong or all right.
    """
    found, seen = interval(values), TAIL ** (1 / groups)
    low, high = (seen * found["value"] + (1 - seen) * end for end in (worst, 1))
    return found | {"low": min(found["low"], low), "high": max(found["high"], high)}


def _counts(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, ...]) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(rows)), (rows, columns)), shape=shape)


def _mean_of_known(values: Any) -> np.ndarray:
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        return np.nanmean(values, axis=0)


def _auc_within_folds(
    table: pd.DataFrame,
    classes: list[str],
    truth: np.ndarray,
    cluster: np.ndarray,
    weights: np.ndarray,
) -> np.ndarray:
    """One against the rest, averaged over folds: the fold models' scores share no scale."""
    probabilities = table[[f"p_{name}" for name in classes]].to_numpy()
    areas = [np.full(len(weights), np.nan)]
    for rows in table.groupby("fold").indices.values():
        present = np.unique(truth[rows])
        used, local = np.unique(cluster[rows], return_inverse=True)
        if len(present) > 1:
            scored, drawn = present[1:] if len(classes) == 2 else present, weights[:, used]
            each = [_auc(probabilities[rows, k], truth[rows] == k, local, drawn) for k in scored]
            areas.append(_mean_of_known(each))
    return _mean_of_known(areas)


def _auc(
    scores: np.ndarray, is_positive: np.ndarray, cluster: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    rank = np.unique(scores, return_inverse=True)[1]
    # Neighbouring ranks that hold one class alone can be merged without changing the area.
    share = np.bincount(rank, is_positive) / np.bincount(rank)
    rank = np.r_[0, np.cumsum((np.diff(share) != 0) | (share[1:] % 1 > 0))][rank]

    def area(rank: np.ndarray, weights: np.ndarray) -> np.ndarray:
        shape = (weights.shape[1], rank.max() + 1)
        true, false = (
            weights @ _counts(cluster[side], rank[side], shape)
            for side in (is_positive, ~is_positive)
        )
        with np.errstate(invalid="ignore"):
            return (true * (false.cumsum(1) - false / 2)).sum(1) / (true.sum(1) * false.sum(1))

    coarse = rank * MOST_RANKS // max(MOST_RANKS, rank.max() + 1)
    return np.r_[area(rank, weights[:1]), area(coarse, weights[1:])]
