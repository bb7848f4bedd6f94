"""How any model's output answers a change in its input."""

from collections.abc import Callable, Sequence

import numpy as np

from raman_dl.explain.study import Reference
from raman_dl.models.base import Classifier, Model
from raman_dl.spectra import Spectra

CALL_VALUES = 2**19
"""Intensities in one call of ``predict``, so that a few spectra do not pay a call each."""

Edit = Callable[[int, np.ndarray], None]


def responses(model: Model, spectra: Spectra, count: int, edit: Edit) -> np.ndarray:
    """(count, n, outputs) predictions, after ``edit(k, values)`` has changed the k-th copy."""
    values, known = spectra.intensity, spectra.meta.filter(["specimen"])
    alone = getattr(model, "judges_specimens", False)
    step = 1 if alone else max(1, CALL_VALUES // values.size)
    answers = []
    for start in range(0, count, step):
        copies = np.repeat(values[None], min(step, count - start), axis=0)
        for k, copy in enumerate(copies, start):
            edit(k, copy)
        meta = known.iloc[np.tile(np.arange(len(values)), len(copies))]
        answers.append(model.predict(spectra.replace(intensity=np.vstack(copies), meta=meta)))
    return np.concatenate(answers).reshape(count, len(values), -1)


def as_scores(model: Model, predicted: np.ndarray) -> np.ndarray:
    """Fractions as they are; probabilities as log odds, which still move when a model is sure."""
    if not isinstance(model, Classifier):
        return predicted
    # One minus a probability would round to 0 long before the sum of the others does.
    others = predicted @ (1 - np.eye(predicted.shape[-1]))
    least = max(predicted[predicted > 0].min() / 2, 1e-300)
    return np.log(np.maximum(predicted, least)) - np.log(np.maximum(others, least))


def occlude(
    model: Model, spectra: Spectra, reference: Reference, bands: Sequence[slice]
) -> tuple[np.ndarray, np.ndarray]:
    """The (n, outputs) scores, and their (n, outputs, bands) fall with the reference's band."""

    def replace_band(k: int, values: np.ndarray) -> None:
        if k < len(bands):
            values[:, bands[k]] = reference.mean[bands[k]]

    scores = as_scores(model, responses(model, spectra, len(bands) + 1, replace_band))
    return scores[-1], np.moveaxis(scores[-1] - scores[:-1], 0, -1)
