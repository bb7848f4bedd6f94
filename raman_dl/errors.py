"""The error that users see as one line, without a traceback."""

from collections.abc import Iterable
from importlib import import_module
from types import ModuleType


class RamanError(ValueError):
    """Bad input. The message names the cause and the remedy."""


def listing(items: Iterable[object], most: int = 12) -> str:
    """Join items for a message, cutting a long list short."""
    names = [str(item) for item in items]
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest if names else "none"


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise RamanError(
            f"{module} is not installed. In the raman_dl folder, run: pip install '.[{extra}]'"
        ) from error
