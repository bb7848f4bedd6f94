"""The LightningModule for classification."""

from collections.abc import Sequence
from typing import Any

import torch
from pytorch_lightning import LightningModule
from torch import Tensor, nn
from torch.nn import functional
from torchmetrics import MetricCollection
from torchmetrics.classification import MulticlassAUROC, MulticlassRecall

from raman_dl.training.batches import Batch

MERGED_STEPS = 64
"""Steps whose logits are joined. Each small tensor that is kept can stop the allocator from reusing
a whole batch's memory, which over a million spectra adds up to gigabytes."""


class ClassifierModule(LightningModule):
    """Trains a network with class-weighted cross-entropy, AdamW and a one-cycle schedule.

    Logs ``train_loss`` and ``train_balanced_accuracy`` each epoch, and with validation data
    ``val_loss``, ``val_balanced_accuracy`` and ``val_auc`` (one against the rest, macro).

    Args:
        network: maps (batch, p) spectra to (batch, classes) logits.
        class_weights: one for each class, as `SpectraDataModule.class_weights` gives them.
    """

    weights: Tensor

    def __init__(
        self,
        network: nn.Module,
        class_weights: Sequence[float],
        lr: float = 1e-3,
        weight_decay: float = 0.0,
    ) -> None:
        super().__init__()
        self.network, self.lr, self.weight_decay = network, lr, weight_decay
        self.register_buffer("weights", torch.tensor(class_weights, dtype=torch.float32))
        classes = len(class_weights)
        self.train_recall = MulticlassRecall(classes, average="macro", validate_args=False)
        self.val_metrics = MetricCollection(
            {
                "val_balanced_accuracy": MulticlassRecall(classes, average="macro"),
                "val_auc": MulticlassAUROC(classes, average="macro"),
            }
        )
        self._logits: list[Tensor] = []
        self._labels: list[Tensor] = []

    def forward(self, spectra: Tensor) -> Tensor:
        return self.network(spectra).float()

    def training_step(self, batch: Batch, batch_idx: int) -> Tensor:
        logits = self(batch["spectra"])
        # Scored once an epoch: updating metrics each step costs a tenth of a small network's step.
        self._logits.append(logits.detach())
        self._labels.append(batch["label"])
        if (batch_idx + 1) % MERGED_STEPS == 0:
            for kept in (self._logits, self._labels):
                kept[-MERGED_STEPS:] = [torch.cat(kept[-MERGED_STEPS:])]
        return functional.cross_entropy(logits, batch["label"], self.weights)

    def on_train_epoch_end(self) -> None:
        logits, labels = torch.cat(self._logits), torch.cat(self._labels)
        self._logits, self._labels = [], []
        loss = functional.cross_entropy(logits, labels, self.weights)
        self.train_recall.update(logits, labels)
        self.log("train_loss", loss, sync_dist=True)
        self.log("train_balanced_accuracy", self.train_recall)

    def validation_step(self, batch: Batch, batch_idx: int) -> None:
        logits, labels = self(batch["spectra"]), batch["label"]
        self.val_metrics.update(logits.softmax(dim=1), labels)
        loss = functional.cross_entropy(logits, labels, self.weights)
        self.log("val_loss", loss, batch_size=len(labels), sync_dist=True)
        self.log_dict(self.val_metrics, batch_size=len(labels))

    def predict_step(self, batch: Batch, batch_idx: int) -> Tensor:
        return self(batch["spectra"]).softmax(dim=1)

    def configure_optimizers(self) -> Any:
        steps = int(self.trainer.estimated_stepping_batches)
        return one_cycle_adam(self.network, self.lr, self.weight_decay, steps)


def one_cycle_adam(network: Any, lr: float, weight_decay: float, steps: int) -> dict[str, Any]:
    """Lightning's optimiser config, with the network's own ``parameter_groups`` if it has any."""
    own = hasattr(network, "parameter_groups")
    groups = network.parameter_groups(lr) if own else network.parameters()
    optimiser = torch.optim.AdamW(groups, lr, weight_decay=weight_decay, fused=True)
    peaks = [group["lr"] for group in optimiser.param_groups]
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, peaks, total_steps=max(steps, 4))
    return {"optimizer": optimiser, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}
