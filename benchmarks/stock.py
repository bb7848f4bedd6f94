"""The paper's CNN as anyone would write it: stock layers, Trainer and DataLoader."""

import logging
import warnings

import numpy as np
import torch
from pytorch_lightning import LightningModule, Trainer
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

logging.getLogger("pytorch_lightning").setLevel(logging.ERROR)
warnings.filterwarnings("ignore", module="pytorch_lightning")


def stock_network(points: int, classes: int = 2) -> nn.Sequential:
    layers: list[nn.Module] = [nn.Unflatten(1, (1, points))]
    for channels in (1, 64, 64):
        layers += [nn.Conv1d(channels, 64, 3), nn.Softplus(), nn.MaxPool1d(2), nn.Dropout(0.25)]
        points = (points - 2) // 2
    head = (nn.Flatten(), nn.Linear(64 * points, 16), nn.Softplus(), nn.Linear(16, classes))
    return nn.Sequential(*layers, *head)


class StockModule(LightningModule):
    def __init__(self, points: int, classes: int = 2) -> None:
        super().__init__()
        self.network = stock_network(points, classes)

    def training_step(self, batch: list[torch.Tensor]) -> torch.Tensor:
        return nn.functional.cross_entropy(self.network(batch[0]), batch[1])

    def predict_step(self, batch: list[torch.Tensor]) -> torch.Tensor:
        return self.network(batch[0]).softmax(dim=1)

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.parameters(), 1e-3)


def stock_loader(values: np.ndarray, labels: np.ndarray, shuffle: bool = False) -> DataLoader:
    return DataLoader(TensorDataset(torch.tensor(values), torch.tensor(labels)), 64, shuffle)


def stock_trainer(epochs: int = 1, accelerator: str = "cpu") -> Trainer:
    quiet = {"enable_progress_bar": False, "enable_model_summary": False, "logger": False}
    return Trainer(
        max_epochs=epochs, accelerator=accelerator, devices=1, enable_checkpointing=False, **quiet
    )
