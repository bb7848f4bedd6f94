"""The import and info commands."""

import typer

app = typer.Typer()
