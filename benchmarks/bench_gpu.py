"""cnn1d on a CUDA GPU beside a stock Lightning loop. Without a GPU there is no result."""

from collections.abc import Iterator
from functools import partial

import torch
from bench_network import POINTS, cohort
from harness import Result, seconds, show
from stock import StockModule, stock_loader, stock_trainer

from raman_dl.nets import CNN1D, Standardised
from raman_dl.training.classifier import ClassifierModule
from raman_dl.training.datamodule import SpectraDataModule
from raman_dl.training.loop import make_trainer

ROWS, EPOCHS = 6400, 10


def run() -> Iterator[Result]:
    if not torch.cuda.is_available():
        return
    spectra = cohort(ROWS)
    batches = stock_loader(spectra.intensity, spectra.column("label"), shuffle=True)
    # Each fit ends by moving its network to the CPU, which waits for the GPU to finish.
    theirs = seconds(lambda: stock_trainer(EPOCHS, "cuda").fit(StockModule(POINTS), batches))
    for precision, graphs in (("32-true", False), ("bf16-mixed", False), ("bf16-mixed", True)):
        network = Standardised(CNN1D(POINTS, 2), POINTS)
        if graphs:
            network.compile(mode="reduce-overhead")
        options = {"max_epochs": EPOCHS, "accelerator": "cuda", "precision": precision}
        ours = seconds(partial(fit, network, SpectraDataModule(spectra), options))
        job = f"cnn1d training on the GPU, {precision}" + ", CUDA graphs" * graphs
        yield Result(job, ours, "stock layers, Trainer and DataLoader", theirs, 3)


def fit(network: Standardised, data: SpectraDataModule, options: dict[str, object]) -> None:
    make_trainer(options).fit(ClassifierModule(network, data.class_weights), datamodule=data)


if __name__ == "__main__":
    show(run())
