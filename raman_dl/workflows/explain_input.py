"""Explains new spectra by a run's saved model: one spectrum, several, or a map."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from raman_dl.errors import RamanError
from raman_dl.explain.bands import BAND_WIDTH, band_name, bands_between, smoothed
from raman_dl.explain.curves import scaled_maps
from raman_dl.explain.methods import Method, attributor, choose_methods
from raman_dl.explain.study import Reference
from raman_dl.io import read
from raman_dl.io.atomic import require_new
from raman_dl.io.tables import read_table
from raman_dl.models.base import Classifier
from raman_dl.models.saved import SavedModel, specimen_names
from raman_dl.report.draw import Plate
from raman_dl.report.maps import map_plate
from raman_dl.report.page import Report, Section, write_report
from raman_dl.report.saliency import FORMATS, Panel, stacked_plate
from raman_dl.spectra import Spectra
from raman_dl.workflows.console import progress_bar, say
from raman_dl.workflows.explain import REFERENCE, ExplainOptions, as_names, study_of
from raman_dl.workflows.explain_report import section_title, worded
from raman_dl.workflows.predict import Inputs
from raman_dl.workflows.run_folder import Run

_SURVEY = 200
"""Spectra of a map from which its most important band is chosen."""


@dataclass(frozen=True)
class InputExplanation:
    """One method's account of new spectra.

    Attributes:
        target: the class or component explained.
        curve: (p,) mean importance on ``wavenumber``, the axis after preprocessing.
        band: lowest and highest wavenumber of the band that ``importance`` is about.
        importance: (n,) each spectrum's mean importance in that band.
    """

    target: str
    wavenumber: np.ndarray
    curve: np.ndarray
    band: tuple[float, float]
    importance: np.ndarray


def explain_input(
    run: str | PathLike[str],
    inputs: Inputs | Spectra,
    methods: str | Sequence[str] = (),
    options: ExplainOptions | None = None,
    *,
    band: Sequence[float] | None = None,
    output: str | PathLike[str] = "explanation",
    overwrite: bool = False,
    trust: Sequence[str] = (),
    **reading: Any,
) -> dict[str, InputExplanation]:
    """Write a report into ``output``, and return each method's findings by its name.

    The output explained is the one predicted most strongly, unless ``options.target`` names one.

    Args:
        inputs: raw spectra, or anything that `raman_dl.read` takes with the options ``reading``.
        band: low and high edge in cm-1 of the band to map; by default the most important.
    """
    finished, options = Run(Path(run), trust), options or ExplainOptions()
    require_new(Path(output), overwrite)
    saved, reference = finished.model, _reference(finished)
    chosen = choose_methods(as_names(methods), saved.model, reference, each_spectrum=True)
    options.require_used(chosen, for_input=True)
    named_band = bands_between(reference.wavenumber, band)[0] if band else None
    raw = inputs if isinstance(inputs, Spectra) else read(inputs, **reading)
    if options.spectra:
        raw = raw.sample(options.spectra)
    target, summary, alerts = _prediction(saved, raw, options.output_named(saved.model))
    unlabelled = raw.replace(meta=pd.DataFrame({"specimen": specimen_names(raw.meta)[0]}))
    total = sum(saved.prepare(block).intensity.sum(axis=0) for block in unlabelled.blocks())
    classifies = isinstance(saved.model, Classifier)
    findings, sections = {}, []
    for method in chosen:
        found = _attribute(saved, method, unlabelled, reference, target, options, named_band)
        text = [
            f"{worded(method.about, classifies)} The mean spectrum is that of the training run.",
            "This shows how the model came to its answer. Nothing here is tested against chance.",
        ]
        plates = _plates(
            method, found, np.asarray(total) / len(raw), raw.meta, reference, classifies
        )
        findings[method.name] = found
        sections.append(Section(section_title(method), text, figures=plates))
    title, simulated = f"{finished.metrics['name']}: new spectra", saved.simulated or raw.simulated
    report = Report(title, summary, sections, alerts, (), simulated, saved.leaky)
    page = write_report(Path(output), report)
    for line in (summary, *(f"Caution: {alert}" for alert in alerts), f"Report: {page}"):
        say(line)
    return findings


def _reference(run: Run) -> Reference:
    if not (run.folder / REFERENCE).is_file():
        return study_of(run).reference
    table = read_table(run.folder / REFERENCE).reindex(columns=["wavenumber", "mean", "spread"])
    values = table.apply(pd.to_numeric, errors="coerce").to_numpy().T
    axis = run.model.prepare(Spectra(run.model.wavenumber, run.model.wavenumber)).wavenumber
    if not (np.isfinite(values).all() and np.array_equal(values[0], axis)):
        raise RamanError(f"{run.folder / REFERENCE} is damaged. Restore it, or delete it.")
    return Reference(axis, *values[1:].astype(np.float32))


def _prediction(saved: SavedModel, raw: Spectra, named: str | None) -> tuple[str, str, list[str]]:
    """The output to explain, a sentence on the prediction, and what `predict` would flag."""
    table, outputs = saved.predict(raw), saved.model.outputs_
    prefix, quantity = ("p_", "probability") if "predicted" in table else ("fraction_", "fraction")
    means = table[[prefix + name for name in outputs]].mean().set_axis(outputs)
    flagged = table["flag"][table["flag"] != ""].value_counts()
    if means.isna().all():
        raise RamanError(
            f"The model gives no call for this input ({flagged.index[0]}), so there is nothing to "
            "explain. Check it with `raman-dl info`."
        )
    target = named or str(means.idxmax())
    subject = "the spectrum" if len(raw) == 1 else f"the {len(raw)} spectra, on average,"
    summary = f"The model gives {subject} a {quantity} of {means[target]:.2f} for {target}."
    alerts = [
        f"{count} of {len(raw)} spectra are flagged ({reason}). Their importance means little."
        for reason, count in flagged.head(5).items()
    ]
    return target, summary, alerts


def _attribute(
    saved: SavedModel,
    method: Method,
    spectra: Spectra,
    reference: Reference,
    target: str,
    options: ExplainOptions,
    band: slice | None,
) -> InputExplanation:
    model, axis = saved.model, reference.wavenumber
    of_prepared = attributor(method, model, reference, options.bands(axis))
    whole = getattr(model, "judges_specimens", False)

    def attribute(raw: Spectra, targets: np.ndarray) -> np.ndarray:
        return of_prepared(saved.prepare(raw), targets)

    def sweep(part: Spectra, band: slice) -> tuple[np.ndarray, np.ndarray]:
        targets = np.full((len(part), 1), model.outputs_.index(target))
        total, within, done = np.zeros(len(axis)), np.empty(len(part)), 0
        for at, maps in scaled_maps(method, attribute, part, targets, whole):
            total += maps[:, 0].sum(axis=0)
            within[at] = maps[:, 0, band].mean(axis=1)
            progress((done := done + len(at)) / len(spectra))
        mean = total[None] / len(part)
        return (mean if method.banded else smoothed(axis, mean))[0], within

    with progress_bar(method.title) as progress:
        if band is None:
            survey = sweep(spectra if whole else spectra.sample(_SURVEY), slice(None))[0]
            peak = np.median(axis[survey == survey.max()])
            near = np.flatnonzero(
                np.abs(axis - peak) <= max(BAND_WIDTH / 2, np.abs(axis - peak).min())
            )
            band = slice(near[0], near[-1] + 1)
        curve, within = sweep(spectra, band)
    return InputExplanation(target, axis, curve, (axis[band][0], axis[band][-1]), within)


def _plates(
    method: Method,
    found: InputExplanation,
    mean: np.ndarray,
    meta: pd.DataFrame,
    reference: Reference,
    classifies: bool,
) -> list[Plate]:
    axis, label = reference.wavenumber, worded(method.label, classifies)
    name = "spectrum" if len(meta) == 1 else "mean of the input"
    null = {"null level": 0.5 if method.scale == "rank" else 0.0}
    panels = [
        Panel(label, {found.target: found.curve}, null, height=2.0),
        Panel("Intensity", {"training mean": reference.mean, name: mean}, height=1.5),
    ]
    caption = f"{method.title} for {found.target}, above the {name} after preprocessing."
    stem, coloured = f"input_{method.name}", [found.target, name]
    plates = [stacked_plate(stem, method.title, axis, panels, caption, coloured)]
    if len(meta) > 1:
        band = band_name(np.array(found.band), slice(None))
        values = pd.DataFrame({f"{found.target}, {band}": found.importance})
        image = map_plate(f"map_{method.name}", meta, values, f"{label}: its mean over {band}.")
        plates.append(replace(image, formats=FORMATS))
    return plates
