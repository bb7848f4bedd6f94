"""How any model's output answers a change in its input."""

from collections.abc import Callable, Sequence

import numpy as np

from raman_dl.explain.study import BLOCK, Reference, judges_specimens
from raman_dl.models.base import Classifier, Model
from raman_dl.spectra import Spectra

Edit = Callable[[int, np.ndarray], None]


def responses(model: Model, spectra: Spectra, count: int, edit: Edit) -> np.ndarray:
    """(count, n, outputs) predictions, after ``edit(k, values)`` has changed the k-th copy."""
    values, known = spectra.intensity, spectra.meta.filter(["specimen"])
    # Several copies share a call, whose fixed cost would outweigh that of a few spectra.
    step = 1 if judges_specimens(model) else max(1, BLOCK // values.size)
    answers = []
    for start in range(0, count, step):
        copies = np.repeat(values[None], min(step, count - start), axis=0)
        for k, copy in enumerate(copies, start):
            edit(k, copy)
        meta = known.iloc[np.tile(np.arange(len(values)), len(copies))]
        changed = spectra.replace(intensity=copies.reshape(len(meta), -1), meta=meta)
        answers.append(model.predict(changed))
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
    plain = reference.mean[None]
    if not isinstance(model, Classifier):
        # Mixtures keep their brightness and offset. Unless the mean takes these on, it adds a step.
        basis = np.stack([np.ones_like(reference.mean), reference.mean])
        plain = spectra.intensity @ np.linalg.pinv(basis.astype(np.float64)) @ basis

    def replace_band(k: int, values: np.ndarray) -> None:
        if k < len(bands):
            values[:, bands[k]] = plain[:, bands[k]]

    scores = as_scores(model, responses(model, spectra, len(bands) + 1, replace_band))
    return scores[-1], np.moveaxis(scores[-1] - scores[:-1], 0, -1)
