"""The resolve command."""

import typer

app = typer.Typer()
