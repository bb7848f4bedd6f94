"""The train, predict and export commands."""

import typer

app = typer.Typer()
