"""Architectures without convolutions, in which each weight belongs to one wavenumber."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from raman_dl.nets.layers import require_options


class MLP(nn.Sequential):
    """``depth`` dense layers of ``width`` units, each with batch norm, a leaky ReLU and dropout."""

    def __init__(
        self, n_points: int, n_outputs: int, depth: int = 1, width: int = 128, dropout: float = 0.5
    ) -> None:
        require_options(dropout, depth=depth, width=width)
        layers = [_dense(width if k else n_points, width, dropout) for k in range(depth)]
        super().__init__(*layers, nn.Linear(width, n_outputs))


class WindowDense(nn.Module):
    """A dense layer of its own for each of the windows, which overlap by half."""

    def __init__(self, n_points: int, window: int, units: int) -> None:
        super().__init__()
        self.window, self.step = window, max(1, window // 2)
        count = -(-max(0, n_points - window) // self.step) + 1
        self.padding = (count - 1) * self.step + window - n_points
        bound = window**-0.5
        self.weight = nn.Parameter(torch.empty(count, window, units).uniform_(-bound, bound))
        self.features = count * units

    def forward(self, spectra: Tensor) -> Tensor:
        windows = functional.pad(spectra, (0, self.padding)).unfold(1, self.window, self.step)
        products = torch.bmm(windows.transpose(0, 1).contiguous(), self.weight)
        return products.transpose(0, 1).flatten(1)


class RamanNet(nn.Sequential):
    """Ibtehaz et al. 2023, Neural Computing and Applications 35, 18719.

    ``units`` features from each ``window`` of points, then dense layers of ``width`` and half
    that. The paper has ``width=512``, and adds a triplet loss, which is left out.
    """

    def __init__(
        self,
        n_points: int,
        n_outputs: int,
        window: int = 50,
        units: int = 25,
        width: int = 128,
        dropout: float = 0.5,
    ) -> None:
        require_options(dropout, window=window, units=units, width=width)
        windows, embedding = WindowDense(n_points, window, units), -(-width // 2)
        super().__init__(
            windows,
            nn.BatchNorm1d(windows.features),
            nn.LeakyReLU(),
            nn.Dropout(dropout),
            _dense(windows.features, width, 0.8 * dropout),
            _dense(width, embedding, 0.5 * dropout),
            nn.Linear(embedding, n_outputs),
        )


def _dense(inputs: int, units: int, dropout: float) -> nn.Sequential:
    linear = nn.Linear(inputs, units, bias=False)
    return nn.Sequential(linear, nn.BatchNorm1d(units), nn.LeakyReLU(), nn.Dropout(dropout))
