"""Non-negative least squares as a layer: a fixed number of plain steps, so that it exports."""

import numpy as np
import torch
from torch import Tensor, nn

RIDGE = 1e-7
"""Added to a unit diagonal, so that duplicated or empty basis vectors do no harm."""


class NonNegative(nn.Module):
    """Turns free least-squares weights into the non-negative ones that fit best.

    This is the modulus iteration (van Bokhoven 1981) for the optimality conditions. It starts at
    the free solution, and so is exact from the start where that has no negative weight.

    Args:
        gram: (fits, k, k), ``basis @ basis.T`` of each of several fits solved side by side.
    """

    step: Tensor
    start: Tensor
    norms: Tensor

    def __init__(self, gram: np.ndarray, iterations: int) -> None:
        super().__init__()
        self.iterations = iterations
        unit, norms = _unit_diagonal(gram)
        spectrum = np.linalg.eigvalsh(unit)
        # Directions that change no fit need not converge, and would slow all the others.
        least = np.where(spectrum > 10 * RIDGE, spectrum, 1).min(axis=1)
        damping = np.sqrt(least * spectrum[:, -1])[:, None, None] * np.eye(gram.shape[1])
        tables = {
            "step": np.linalg.solve(damping + unit, damping - unit),
            "start": np.linalg.solve(damping + unit, unit),
            "norms": norms[:, None],
        }
        for name, table in tables.items():
            self.register_buffer(name, torch.tensor(table, dtype=torch.float32))

    def forward(self, free: Tensor) -> Tensor:
        """(fits, n, k) to the same shape."""
        scaled = free * self.norms
        constant, state = scaled @ self.start, scaled / 2
        for _ in range(self.iterations):
            state = torch.baddbmm(constant, state.abs(), self.step)
        return (state.abs() + state) / self.norms


def free_solver(basis: np.ndarray) -> np.ndarray:
    """(p, k), which takes spectra to their free least-squares weights on a (k, p) basis."""
    unit, norms = _unit_diagonal(basis @ basis.T)
    return np.linalg.solve(unit, basis / norms[:, None]).T / norms


def _unit_diagonal(gram: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    norms = np.sqrt(np.diagonal(gram, axis1=-2, axis2=-1))
    norms = np.maximum(norms, 1e-6 * norms.max() + 1e-30)
    unit = gram / norms[..., None] / norms[..., None, :]
    return unit + RIDGE * np.eye(gram.shape[-1]), norms
