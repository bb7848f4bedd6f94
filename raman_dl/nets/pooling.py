"""Bias, softplus, max-pool 2 and dropout as one operation.

In stock layers these take several times longer than the convolutions between them. Softplus is
monotone, so pooling can come first and halve the work; on the CPU one compiled pass does it all.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional


def pool_softplus_dropout(x: Tensor, bias: Tensor, offset: Tensor, dropout: float) -> Tensor:
    """``dropout(maxpool(softplus(x + bias))) - offset``, from (n, p, c) to (n, p // 2, c)."""
    compiled = x.is_cpu and x.dtype in (torch.float32, torch.bfloat16)
    if compiled and not torch.compiler.is_compiling() and not torch.jit.is_tracing():
        return _Fused.apply(x, bias, offset, dropout, torch.is_grad_enabled())
    even = x.shape[1] // 2 * 2
    pooled = torch.maximum(x[:, 0:even:2], x[:, 1:even:2])
    return functional.dropout(functional.softplus(pooled + bias), dropout, dropout > 0) - offset


def _array(tensor: Tensor) -> np.ndarray:
    """Share a tensor's memory; NumPy has no bfloat16, so that travels as its bits."""
    plain = tensor.detach().contiguous()
    return (plain.view(torch.uint16) if plain.dtype == torch.bfloat16 else plain).numpy()


class _Fused(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, x: Tensor, bias: Tensor, offset: Tensor, dropout: float, keep_slope: bool
    ) -> Tensor:
        from raman_dl.nets import pooling_kernels as kernels  # numba is slow to import

        output = x.new_empty(len(x), x.shape[1] // 2, x.shape[2])
        slope = torch.empty_like(output) if keep_slope else None
        # Drawn from torch's generator, so that torch.manual_seed fixes the masks.
        seed = int(torch.randint(2**32, ())) if dropout else 0
        kernels.forward(
            *(_array(tensor) for tensor in (x, bias, offset, output)),
            None if slope is None else _array(slope),
            np.uint32(seed) if dropout else None,
            dropout,
        )
        ctx.save_for_backward(slope)
        ctx.points = x.shape[1]
        return output

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        from raman_dl.nets import pooling_kernels as kernels

        (slope,) = ctx.saved_tensors
        of_x = slope.new_empty(len(slope), ctx.points, slope.shape[2])
        of_bias = torch.zeros(slope.shape[2], dtype=torch.float32)
        kernels.backward(*(_array(tensor) for tensor in (gradient, slope, of_x, of_bias)))
        return of_x, of_bias, None, None, None
