"""The preprocess command."""

import typer

app = typer.Typer()
