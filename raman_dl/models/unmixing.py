"""The unmixing side of the model contract: fit on pure references, predict fractions."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import torch
from safetensors.numpy import load_file, save_file
from torch import Tensor

from raman_dl.chemometrics.langmuir import FEWEST_LEVELS, Langmuir
from raman_dl.errors import RamanError
from raman_dl.io.atomic import read_json, write_json
from raman_dl.models.base import FitContext, Model, Parallel
from raman_dl.models.mixture_checks import Evidence, MixtureChecks, flags
from raman_dl.simulate.mixtures import CHUNK
from raman_dl.simulate.references import References
from raman_dl.spectra import Spectra

ABOVE_RANGE = "above the calibration range"
RUN_OPTIONS = ("trainer", "logger")


@dataclass(eq=False)
class Unmixer(Model):
    """``fit`` takes references: ``label`` names each spectrum's component, or is ``blank``.

    ``predict`` takes spectra on the references' axis and scale, with their background. It gives
    fractions that sum to 1 on that scale: a third each means a third of each reference as it was
    measured, however bright. Subclasses are dataclasses of plain options.
    """

    parallel: ClassVar[Parallel] = "serial"

    def check(self, spectra: Spectra) -> None:
        references = References.from_spectra(spectra)
        references.require_bands()
        self._check(references)

    def fit(self, spectra: Spectra, context: FitContext | None = None) -> Self:
        self.check(spectra)
        run, references = context or FitContext(), References.from_spectra(spectra)
        self._adopt(references)
        self.untouched_ = References.from_spectra(spectra, despike=False)
        self.limits_ = self.checks_.limits(references, run.seed)
        self.curves_: dict[str, Langmuir] = {}
        self._fit(run)
        return self

    @torch.no_grad()
    def predict(self, spectra: Spectra) -> np.ndarray:
        return torch.cat([self._fractions(x) for x in batches(spectra)]).double().numpy()

    def evidence(self, spectra: Spectra) -> Iterator[tuple[np.ndarray, Evidence]]:
        """Each batch's fractions, with how well the references account for its spectra."""
        for batch in batches(spectra):
            with torch.no_grad():
                fractions = self._fractions(batch)
            yield fractions.double().numpy(), self.checks_(batch, fractions)

    def tabulate(self, spectra: Spectra) -> pd.DataFrame:
        """``fraction_<component>``, any ``concentration_<component>``, and the checks."""
        return pd.concat(
            [self.table(*batch) for batch in self.evidence(spectra)], ignore_index=True
        )

    def table(self, fractions: np.ndarray, evidence: Evidence) -> pd.DataFrame:
        """`tabulate` for one batch of `evidence`."""
        fractions = fractions.round(8)  # an absent component shows as 0, not as 1e-12
        columns = {
            f"fraction_{name}": x for name, x in zip(self.outputs_, fractions.T, strict=True)
        }
        flag, amount = flags(evidence, self.limits_), np.maximum(evidence.amount, 0)
        for name, curve in self.curves_.items():
            found = curve.concentration(amount * columns[f"fraction_{name}"])
            flag[np.isnan(found) & (flag == "")] = ABOVE_RANGE
            columns[f"concentration_{name}"] = found
        return pd.DataFrame(
            columns | {"amount": amount, "residual": evidence.residual, "flag": flag}
        )

    def calibrate(self, series: Spectra) -> pd.DataFrame:
        """Fit a Langmuir curve for each ``concentration_<component>`` column of prepared spectra.

        The signal is fraction times amount, so the series must share the samples' exposure.
        Returns the points, which are the means of each ``group`` where there is that column.
        """
        self.curves_ = {}
        table, points, curves = self.tabulate(series), [], {}
        for name, levels in concentration_series(series.meta, self.outputs_).items():
            signal = table["amount"] * table[f"fraction_{name}"]
            each = pd.DataFrame({"concentration": levels, "signal": signal}).dropna()
            if "group" in series.meta:
                samples = each.join(series.meta["group"]).groupby(
                    ["group", "concentration"], dropna=False
                )
                each = samples.mean().reset_index("concentration")
            curves[name] = Langmuir.fit(each["concentration"].to_numpy(), each["signal"].to_numpy())
            if curves[name].smax <= 0:
                raise RamanError(
                    f"The signal of {name} does not rise with concentration_{name}. Check that "
                    "column and the reference, and that the model trains long enough."
                )
            points.append(each.assign(component=name))
        self.curves_ = curves
        return pd.concat(points, ignore_index=True)

    def cautions(self) -> list[str]:
        vague = [
            f"The calibration series does not fix the Kd of {name} ({curve.kd:.3g} ± "
            f"{curve.kd_error:.3g}). Add concentrations on both sides of it."
            for name, curve in self.curves_.items()
            if curve.kd_error > curve.kd
        ]
        return [*self.references_.collinear(), *vague]

    def save(self, folder: Path) -> None:
        references = self.references_
        blanks = references.blank[None][: len(references.blanks)]
        arrays = {"wavenumber": references.wavenumber, "means": references.means, "blanks": blanks}
        save_arrays(folder / "references.safetensors", arrays)
        options = {f.name: getattr(self, f.name) for f in fields(self) if f.name not in RUN_OPTIONS}
        curves = {name: asdict(curve) for name, curve in self.curves_.items()}
        facts = {"components": self.outputs_, "limits": self.limits_, "langmuir": curves}
        write_json(folder / "unmixer.json", facts | {"options": options})
        self._save(folder)

    @classmethod
    def load(cls, folder: Path, trust: Sequence[str] = ()) -> Self:
        facts = read_json(folder / "unmixer.json")
        arrays, model = load_file(folder / "references.safetensors"), cls(**facts["options"])
        means = list(arrays["means"][:, None])
        model._adopt(References(arrays["wavenumber"], facts["components"], means, arrays["blanks"]))
        model.limits_ = facts["limits"]
        model.curves_ = {name: Langmuir(**terms) for name, terms in facts["langmuir"].items()}
        model._load(folder)
        return model

    def _adopt(self, references: References) -> None:
        self.references_, self.outputs_ = references, references.names
        self.untouched_ = references  # for the plain baseline; a saved model keeps only one set
        self.checks_ = MixtureChecks(references)

    @abstractmethod
    def _check(self, references: References) -> None:
        """Refuse bad options before any work."""

    @abstractmethod
    def _fractions(self, spectra: Tensor) -> Tensor:
        """(n, p) to (n, k)."""

    def _fit(self, context: FitContext) -> None:
        """Learn what ``references_`` does not hold, for `_save` and `_load` to keep."""

    def _save(self, folder: Path) -> None:
        pass

    def _load(self, folder: Path) -> None:
        pass


def batches(spectra: Spectra) -> Iterator[Tensor]:
    for block in spectra.blocks():
        yield from torch.tensor(block.intensity).split(CHUNK)


def save_arrays(path: Path, arrays: dict[str, Any]) -> None:
    save_file({name: np.ascontiguousarray(array) for name, array in arrays.items()}, path)


def require_positive(model: Unmixer, *names: str, whole: bool = False) -> None:
    """Refuse these options unless each is a number above 0. None, for "off", passes."""
    for name in names:
        value = getattr(model, name)
        if value is not None and not (
            isinstance(value, int if whole else int | float) and value > 0
        ):
            raise RamanError(f"model.{name}={value} must be a {'whole ' * whole}number above 0.")


def known_columns(meta: pd.DataFrame, prefix: str, names: Sequence[str]) -> dict[str, pd.Series]:
    """The numeric ``<prefix><component>`` columns, by component. Case does not matter."""
    spelled, found = {name.casefold(): name for name in names}, {}
    for column in (column for column in meta if str(column).startswith(prefix)):
        name = spelled.get(str(column).removeprefix(prefix).strip().casefold())
        if name is None:
            raise RamanError(
                f"The column {column} names no reference; those are {', '.join(names)}. Rename or "
                "drop the column, or add that reference."
            )
        values = pd.to_numeric(meta[column], errors="coerce")
        unread = values.isna() & meta[column].notna() & (meta[column] != "")
        if unread.any() or (values < 0).any() or np.isinf(values).any():
            raise RamanError(f"The column {column} must hold numbers of 0 or more, or be empty.")
        found[name] = values.astype(float)
    return found


def concentration_series(meta: pd.DataFrame, names: Sequence[str]) -> dict[str, pd.Series]:
    """The concentrations of each component that a calibration series varies."""
    columns = known_columns(meta, "concentration_", names)
    varied = {name: levels for name, levels in columns.items() if levels.nunique() > 1}
    few = [name for name, levels in varied.items() if levels.nunique() < FEWEST_LEVELS]
    if few or not varied:
        raise RamanError(
            f"A calibration series needs a column concentration_{few[0] if few else '<component>'} "
            f"with {FEWEST_LEVELS} or more different concentrations. Add them."
        )
    return varied
