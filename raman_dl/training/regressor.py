"""The LightningModule for regression."""

from typing import Any

from pytorch_lightning import LightningModule
from torch import Tensor, nn
from torch.nn import functional
from torchmetrics import MeanSquaredError

from raman_dl.training.batches import Batch
from raman_dl.training.classifier import one_cycle_adam


class RegressorModule(LightningModule):
    """Trains a network with mean squared error, Adam and a one-cycle schedule.

    Logs ``train_loss`` and ``val_rmse``, pooled over all outputs, each epoch.

    Args:
        network: maps a batch's ``spectra`` to its ``target``. If it has a method
            ``loss(spectra, target)``, training minimises that instead.
    """

    def __init__(self, network: nn.Module, lr: float = 1e-3) -> None:
        super().__init__()
        self.network, self.lr = network, lr
        self.val_rmse = MeanSquaredError(squared=False)

    def forward(self, spectra: Tensor) -> Tensor:
        return self.network(spectra).float()

    def training_step(self, batch: Batch, batch_idx: int) -> Tensor:
        spectra, target = batch["spectra"], batch["target"]
        own = getattr(self.network, "loss", None)
        loss = own(spectra, target) if own else functional.mse_loss(self(spectra), target)
        self.log("train_loss", loss, on_step=False, on_epoch=True, batch_size=1, sync_dist=True)
        return loss

    def validation_step(self, batch: Batch, batch_idx: int) -> None:
        self.val_rmse.update(self(batch["spectra"]).flatten(), batch["target"].flatten())
        self.log("val_rmse", self.val_rmse, batch_size=len(batch["target"]))

    def predict_step(self, batch: Batch, batch_idx: int) -> Tensor:
        return self(batch["spectra"])

    def configure_optimizers(self) -> Any:
        steps = int(self.trainer.estimated_stepping_batches)
        return one_cycle_adam(self.network, self.lr, 0.0, steps)
