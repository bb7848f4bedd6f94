"""The cluster command."""

import typer

app = typer.Typer()
