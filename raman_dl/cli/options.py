"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

Run = Annotated[Path, typer.Argument(help="A run folder written by `train`.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace an existing output.")]
Trust = Annotated[
    list[str] | None,
    typer.Option(metavar="MODULE.CLASS", help="A class of your own that the model may import."),
]
