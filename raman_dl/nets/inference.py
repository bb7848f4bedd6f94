"""Running a trained network, without Lightning."""

import numpy as np
import torch
from torch import nn

from raman_dl.spectra import Spectra

CPU_BATCH_VALUES = 2**13
"""Input values in a batch on the CPU: few enough that its activations stay in the cache."""


@torch.inference_mode()
def run_network(network: nn.Module, spectra: Spectra) -> np.ndarray:
    """(n, outputs) in evaluation mode and float32, on the device where the network is."""
    device, training = next(network.parameters()).device, network.training
    rows = max(16, CPU_BATCH_VALUES // len(spectra.wavenumber)) if device.type == "cpu" else 1024
    network.eval()
    outputs = []
    with torch.autocast(device.type, enabled=False):
        for block in spectra.blocks():
            batches = torch.tensor(block.intensity, device=device).split(rows)
            outputs.append(torch.cat([network(batch) for batch in batches]).cpu())
    network.train(training)
    return torch.cat(outputs).double().numpy()
