"""Fitted scikit-learn objects on disk, without pickle."""

import re
import sys
from collections.abc import Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from sklearn.base import BaseEstimator

from raman_dl.errors import RamanError

# On import, skops has scikit-learn list its estimators, which walks into this subpackage and so
# loads torch: seconds that no prediction needs. The walk passes over what it cannot import.
_TORCH_SHIM = "sklearn.externals.array_api_compat.torch"
sys.modules.setdefault(_TORCH_SHIM, None)  # type: ignore[arg-type]
try:
    import skops.io
finally:
    if sys.modules[_TORCH_SHIM] is None:
        del sys.modules[_TORCH_SHIM]


def save_estimator(estimator: Any, path: Path) -> None:
    skops.io.dump(estimator, path)


def load_estimator(path: Path, trust: Sequence[str] = ()) -> Any:
    """Load a file whose types are skops' defaults, our own estimators, or named in ``trust``."""
    extra = skops.io.get_untrusted_types(file=path)
    for name in extra:
        if name not in trust and not _is_our_estimator(name):
            raise RamanError(
                f"{path} needs the type {name}, which raman_dl does not load. If you trust that "
                f"code, pass --trust {name}."
            )
    return skops.io.load(path, trusted=extra)


def _is_our_estimator(name: str) -> bool:
    if not re.fullmatch(r"raman_dl\.chemometrics\.\w+\.\w+", name):
        return False
    found = resolve_name(name)
    return isinstance(found, type) and issubclass(found, BaseEstimator)
