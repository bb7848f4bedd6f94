import numpy as np
import pytest
import torch
from pytorch_lightning import Trainer
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

from raman_dl import RamanError, read, write
from raman_dl.models.base import FitContext
from raman_dl.models.network_classifier import NetworkClassifier
from raman_dl.nets import CNN1D, Standardised
from raman_dl.training.classifier import ClassifierModule
from raman_dl.training.datamodule import SpectraDataModule

SMALL = {"_target_": "raman_dl.nets.CNN1D", "width": 8}


@pytest.mark.filterwarnings("ignore")
def test_the_modules_work_in_a_users_own_trainer(make_cohort):
    train, validation = make_cohort(), make_cohort(effect=0.2, seed=1)
    data = SpectraDataModule(train, validation, augment={"noise": 3.0})
    network = Standardised(CNN1D(96, 2, width=8), 96)
    network.initialise(torch.tensor(train.intensity))
    module = ClassifierModule(network, data.class_weights)
    trainer = Trainer(accelerator="cpu", max_epochs=3, logger=False, enable_checkpointing=False)
    trainer.fit(module, datamodule=data)
    # Equal scores also show that validation batches are not augmented.
    p = module.eval()(torch.tensor(validation.intensity)).softmax(1)[:, 1].detach().numpy()
    truth, logged = validation.column("label") == "tumour", trainer.callback_metrics
    assert logged["val_balanced_accuracy"] == pytest.approx(balanced_accuracy_score(truth, p > 0.5))
    assert logged["val_auc"] == pytest.approx(roc_auc_score(truth, p), abs=1e-3)


@pytest.mark.parametrize("on_disk", [False, True])
def test_an_epoch_holds_every_spectrum_with_its_label(make_cohort, tmp_path, monkeypatch, on_disk):
    cohort = make_cohort()
    write(tmp_path / "a.h5", cohort)
    monkeypatch.setenv("RAMAN_DL_MEMORY_MB", "0.001" if on_disk else "100")
    loader, orders = SpectraDataModule(read(tmp_path / "a.h5")).train_dataloader(), []
    for _ in range(2):
        batches = list(loader)
        epoch = {key: torch.cat([batch[key] for batch in batches]).numpy() for key in batches[0]}
        assert len(batches) == len(loader) and set(epoch["row"]) == set(range(len(cohort)))
        assert np.array_equal(epoch["spectra"], cohort.intensity[epoch["row"]])
        assert np.array_equal(epoch["label"], cohort.column("label")[epoch["row"]] == "tumour")
        orders.append(epoch["row"])
    assert not np.array_equal(*orders)


def test_the_seed_fixes_the_predictions(make_cohort):
    cohort = make_cohort()
    a, b, c = (
        NetworkClassifier(SMALL, trainer={"max_epochs": 2})
        .fit(cohort, FitContext(seed))
        .predict(cohort)
        for seed in (0, 0, 1)
    )
    assert np.array_equal(a, b) and not np.array_equal(a, c)


def test_a_network_that_learned_nothing_says_so(make_cohort):
    cohort = make_cohort()
    constant = cohort.replace(intensity=np.tile(cohort.intensity[0], (len(cohort), 1)))
    model = NetworkClassifier(SMALL, trainer={"max_epochs": 15})
    assert "learned nothing" in model.fit(constant).cautions()[0]
    assert model.fit(cohort).cautions() == []


def test_divergence_is_an_error(make_cohort):
    with pytest.raises(RamanError, match="diverged"):
        NetworkClassifier(SMALL, lr=1e30, trainer={"max_epochs": 2}).fit(make_cohort())


def test_both_loggers_write(make_cohort, tmp_path):
    loggers = {"csv": True, "tensorboard": True}
    model = NetworkClassifier(SMALL, trainer={"max_epochs": 2}, logger=loggers)
    model.fit(make_cohort(), FitContext(log_dir=tmp_path))
    assert len((tmp_path / "metrics.csv").read_text().splitlines()) == 3
    assert list(tmp_path.glob("events.out.tfevents*"))
