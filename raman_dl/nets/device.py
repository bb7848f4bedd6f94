"""Where networks run, and in which precision."""

import torch

from raman_dl.errors import RamanError


def resolve_accelerator(name: str) -> str:
    """``auto`` means a CUDA GPU where there is one, and else the CPU."""
    if name == "auto":
        return "cuda" if torch.cuda.is_available() else "cpu"
    if name in ("gpu", "cuda") and not torch.cuda.is_available():
        raise RamanError(
            "PyTorch finds no CUDA GPU. Install its CUDA build and a driver, or use trainer=cpu."
        )
    return name


def resolve_precision(name: str | int, accelerator: str) -> str | int:
    """``auto`` means bfloat16 on a CPU with instructions for it; emulated, it is much slower."""
    if name != "auto":
        return name
    native = accelerator == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return "bf16-mixed" if native else "32-true"
