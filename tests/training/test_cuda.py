import numpy as np
import pytest
import torch
from pytorch_lightning import Callback

from raman_dl import predict
from raman_dl.nets import ARCHITECTURES, Standardised
from raman_dl.training.classifier import ClassifierModule
from raman_dl.training.datamodule import SpectraDataModule
from raman_dl.training.loop import fit_module

pytestmark = pytest.mark.cuda
AUGMENT = {"shift": 2.0, "noise": 0.1, "gain": 0.1, "background": 0.1, "mix": 0.5}


class ForbidSync(Callback):
    """From the second epoch's second batch to its last, any wait for the GPU is an error."""

    def on_train_batch_end(self, trainer, module, outputs, batch, batch_idx):
        assert batch["spectra"].is_cuda
        inside = trainer.current_epoch == 1 and not trainer.is_last_batch
        torch.cuda.set_sync_debug_mode("error" if inside else "default")


@pytest.mark.parametrize("net", ARCHITECTURES.values())
def test_the_step_never_waits_for_the_gpu(net, make_cohort):
    data = SpectraDataModule(make_cohort(), augment=AUGMENT)
    module = ClassifierModule(Standardised(net(96, 2), 96), data.class_weights)
    try:
        fit_module(module, data, {"accelerator": "gpu", "max_epochs": 3}, callbacks=[ForbidSync()])
    finally:
        torch.cuda.set_sync_debug_mode("default")


@pytest.mark.parametrize("precision", ["32-true", "bf16-mixed"])
def test_a_gpu_run_learns_and_its_model_predicts_on_the_cpu(precision, train_on, make_cohort):
    cohort = make_cohort()
    run = train_on(cohort, "model=cnn1d", "trainer=gpu", f"trainer.precision={precision}")
    assert run.metrics["spectrum"]["balanced_accuracy"]["value"] > 0.9
    assert np.mean(predict(run, cohort)["predicted"] == cohort.meta["label"]) > 0.9
