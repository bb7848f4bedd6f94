"""The train, predict and export commands."""

from pathlib import Path
from typing import Annotated, Any

import typer

from raman_dl.cli.options import Overwrite, Run, Trust
from raman_dl.cli.reading import reader_options

app = typer.Typer()


@app.command()
def train(
    overrides: Annotated[
        list[str] | None, typer.Argument(metavar="NAME=VALUE...", show_default=False)
    ] = None,
    config: Annotated[
        Path | None, typer.Option(help="Start from a run's config.yaml, to repeat it.")
    ] = None,
    cfg: Annotated[
        str | None, typer.Option(metavar="job", help="Print the config instead of running it.")
    ] = None,
) -> None:
    """Train a model, validate it on held-out groups, and write a run folder.

    \b
    raman-dl train model=cnn1d data=colon
    raman-dl train model=auto data=file data.path=cohort.h5 output_dir=runs/a
    """
    from raman_dl.workflows.config import compose, reload

    chosen = reload(config, overrides or ()) if config else compose(overrides or ())
    if cfg:
        from omegaconf import OmegaConf

        print(OmegaConf.to_yaml(chosen), end="")
        return
    from raman_dl.workflows.train import run

    run(chosen, Path(chosen.output_dir))


@app.command()
@reader_options
def predict(
    run: Run,
    inputs: Annotated[list[str], typer.Argument(help="Files, folders or globs of raw spectra.")],
    reading: dict[str, Any],
    output: Annotated[Path, typer.Option("--output", "-o")] = Path("predictions.csv"),
    correct_shift: Annotated[
        bool, typer.Option("--correct-shift", help="Remove one constant axis shift first.")
    ] = False,
    sensitivity: Annotated[
        float | None, typer.Option(help="Operating point, such as 0.95.")
    ] = None,
    specificity: Annotated[
        float | None, typer.Option(help="Operating point, such as 0.95.")
    ] = None,
    trust: Trust = None,
    overwrite: Overwrite = False,
) -> None:
    """Apply a run's model to new spectra."""
    from raman_dl.workflows.predict import predict_to_file

    point = {"sensitivity": sensitivity, "specificity": specificity}
    options = {"correct_shift": correct_shift, **point, **reading}
    predict_to_file(run, inputs, output, overwrite, trust or (), **options)


@app.command()
def export(
    run: Run,
    output: Annotated[Path, typer.Option("--output", "-o")] = Path("model.onnx"),
    trust: Trust = None,
    overwrite: Overwrite = False,
) -> None:
    """Write a run's network as one ONNX file."""
    from raman_dl.workflows.export import export_onnx

    export_onnx(run, output, trust=trust or (), overwrite=overwrite)
    print(f"Model: {output}")
