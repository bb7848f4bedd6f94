"""The coefficients and loadings of linear models, and how much they vary between the folds."""

from typing import Any

import numpy as np

from raman_dl.explain.curves import Curve
from raman_dl.explain.methods import class_coefficients
from raman_dl.explain.study import Study

MOST_LOADINGS = 5


def coefficient_curves(study: Study, rows: np.ndarray) -> dict[str, Curve]:
    """Log odds for each standard deviation of a point, by class; of two classes, for the second."""
    each = np.array([class_coefficients(model) for model, _ in study.by_fold(rows)])
    curves = dict(zip(study.outputs, _over_folds(each * study.reference.spread), strict=True))
    return curves if len(curves) > 2 else {study.outputs[1]: curves[study.outputs[1]]}


def loading_curves(study: Study, rows: np.ndarray) -> dict[str, Curve]:
    """The leading loadings. Their signs are arbitrary, and are turned to match the first fold's."""
    models: list[Any] = [model for model, _ in study.by_fold(rows)]
    count = min(MOST_LOADINGS, *(len(model.estimator_.loadings_) for model in models))
    each = np.array([model.estimator_.loadings_[:count] for model in models])
    each *= np.where((each * each[0]).sum(axis=2, keepdims=True) < 0, -1, 1)
    return {f"Component {k}": curve for k, curve in enumerate(_over_folds(each), 1)}


def _over_folds(each: np.ndarray) -> list[Curve]:
    """Mean and range, not an interval: the folds share their training groups."""
    return [Curve(x.mean(axis=0), x.min(axis=0), x.max(axis=0)) for x in each.swapaxes(0, 1)]
