"""The strided residual network of Ho et al. 2019, Nature Communications 10, 4927."""

from torch import Tensor, nn

from raman_dl.nets.layers import Flatten, Stem, convolution, require_options


class ResidualBlock(nn.Module):
    """Two convolutions with batch norm, added to the input. With a stride, that is projected."""

    def __init__(self, width: int, kernel: int, stride: int) -> None:
        super().__init__()
        self.body = nn.Sequential(
            convolution(width, width, kernel, stride),
            nn.BatchNorm2d(width),
            nn.ReLU(),
            convolution(width, width, kernel),
            nn.BatchNorm2d(width),
        )
        projection = [convolution(width, width, 1, stride), nn.BatchNorm2d(width)]
        self.shortcut = nn.Sequential(*(projection if stride > 1 else []))
        self.activation = nn.ReLU()

    def forward(self, features: Tensor) -> Tensor:
        return self.activation(self.body(features) + self.shortcut(features))


class ResNet1D(nn.Sequential):
    """A first convolution, ``stages`` of residual ``blocks``, and one dense layer.

    The first convolution and each stage halve the length by a stride, never by pooling, which
    would blur where the peaks lie. The paper has 6 stages of 2 blocks, 100 filters wide.
    """

    def __init__(
        self,
        n_points: int,
        n_outputs: int,
        stages: int = 2,
        blocks: int = 1,
        width: int = 16,
        kernel: int = 5,
        dropout: float = 0.7,
    ) -> None:
        require_options(dropout, stages=stages, blocks=blocks, width=width, kernel=kernel)
        length = -(-n_points // 2 ** (stages + 1))
        strides = ([2] + [1] * (blocks - 1)) * stages
        super().__init__(
            Stem(width, kernel, stride=2),
            nn.BatchNorm2d(width),
            nn.ReLU(),
            *(ResidualBlock(width, kernel, stride) for stride in strides),
            Flatten(),
            nn.Dropout(dropout),
            nn.Linear(length * width, n_outputs),
        )
