"""Paired comparison of models that were scored on the same held-out groups."""

from collections.abc import Callable, Mapping
from itertools import combinations

import numpy as np
import pandas as pd

from raman_dl.evaluate.metrics import TAIL, bootstrap_weights, interval

Scorer = Callable[[np.ndarray], np.ndarray]
"""From (draws, clusters) weights to one model's (draws,) scores; NaN where a draw has none."""

PAIR_COLUMNS = ["model", "other", "difference", "low", "high"]


def paired_differences(draws: Mapping[str, np.ndarray]) -> pd.DataFrame:
    """Each model less each later one, from scores under the same `bootstrap_weights`."""
    rows = [(a, b, *interval(draws[a] - draws[b]).values()) for a, b in combinations(draws, 2)]
    return pd.DataFrame(rows, columns=PAIR_COLUMNS)


def corrected_winner(
    inside: np.ndarray, outside: np.ndarray, higher_is_better: bool = True
) -> dict[str, float]:
    """What picking the best model is worth on groups that had no say in the pick.

    Bootstrap bias-corrected cross-validation (Tsamardinos et al. 2018, Machine Learning 107,
    1895): each draw picks its own winner, which is then scored on the groups left out of it.

    Args:
        inside, outside: (models, 1 + draws) scores on the groups drawn, and on the others. The
            first column is the data as it is, whose best score the result never betters.
    """
    usable = np.isfinite(inside).all(axis=0) & np.isfinite(outside).all(axis=0)
    usable[0], sign = False, 1 if higher_is_better else -1
    if not usable.any():
        return dict.fromkeys(("value", "low", "high"), np.nan)
    merit = inside[:, usable] * sign
    picked = merit == merit.max(axis=0)  # a tie is shared, so that the order given changes nothing
    earned = (picked * outside[:, usable]).sum(axis=0) / picked.sum(axis=0)
    low, high = np.quantile(earned, [TAIL, 1 - TAIL])
    value = sign * min(sign * earned.mean(), (sign * inside[:, 0]).max())
    return {"value": float(value), "low": float(min(low, value)), "high": float(max(high, value))}


def compare_scorers(
    scorers: Mapping[str, Scorer], clusters: int, higher_is_better: bool = True
) -> tuple[pd.DataFrame, dict[str, float]]:
    """`paired_differences` and `corrected_winner`, from one bootstrap over ``clusters`` groups."""
    weights = bootstrap_weights(clusters)
    inside = {name: scorer(weights) for name, scorer in scorers.items()}
    left_out = np.vstack([weights[:1], weights[1:] == 0])
    outside = np.array([scorer(left_out) for scorer in scorers.values()])
    drawn = np.array(list(inside.values()))
    return paired_differences(inside), corrected_winner(drawn, outside, higher_is_better)
