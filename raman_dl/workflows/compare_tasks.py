"""What a comparison reads from the runs of each task."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar

import numpy as np
import pandas as pd

from raman_dl.charts import Chart
from raman_dl.errors import RamanError
from raman_dl.evaluate import curves
from raman_dl.evaluate.metrics import clusters, weighted_scores
from raman_dl.io.tables import read_table
from raman_dl.workflows.contenders import Contender
from raman_dl.workflows.run_folder import Run

BASELINES = ("least_squares", "mean")
Scores = dict[str, dict[str, float]]
"""``value``, ``low`` and ``high`` by the score's name. The first is the one that ranks."""


class Task(ABC):
    higher_is_better: bool
    decimals: int
    titles: ClassVar[dict[str, str]]
    plotted: ClassVar[int]
    """How many of the scores are drawn against a swept option."""

    @abstractmethod
    def scores(self, run: Run) -> Scores: ...

    @abstractmethod
    def questions(self, run: Run) -> pd.DataFrame:
        """Each scored spectrum's ``cluster`` and truth. Runs are paired only where these agree."""

    @abstractmethod
    def weighted(self, run: Run, weights: np.ndarray) -> np.ndarray:
        """The first score under each row of (draws, clusters) weights."""

    def charts(self, contenders: Sequence[Contender]) -> list[Chart]:
        return []

    def simulated(self, run: Run) -> bool:
        return run.metrics["simulated"]

    @abstractmethod
    def context(self, run: Run) -> str:
        """What was scored, and what a trivial answer would score."""


class Classification(Task):
    higher_is_better, decimals, plotted = True, 3, 1
    titles: ClassVar[dict[str, str]] = {
        "balanced_accuracy": "Balanced accuracy",
        "specimen_balanced_accuracy": "Per specimen",
        "auc": "AUC",
        "sensitivity": "Sensitivity",
        "specificity": "Specificity",
    }

    def scores(self, run: Run) -> Scores:
        pooled = {"specimen_balanced_accuracy": run.metrics["specimen"]["balanced_accuracy"]}
        return {name: (run.metrics["spectrum"] | pooled)[name] for name in self.titles}

    def questions(self, run: Run) -> pd.DataFrame:
        table = run.predictions[["row", "repeat", "fold", "label"]]
        return table.assign(cluster=clusters(run.predictions["group"]))

    def context(self, run: Run) -> str:
        data, classes = run.metrics["data"], len(run.metrics["classes"])
        return f"{data['spectra']} spectra in {data['groups']} groups; chance is {1 / classes:.2f}."

    def weighted(self, run: Run, weights: np.ndarray) -> np.ndarray:
        one_fold = run.predictions.assign(fold=np.nan)  # which spares the AUC
        recalls = weighted_scores(one_fold, run.metrics["classes"], None, weights)["recalls"]
        # A draw that lacks a class has no balanced accuracy.
        return recalls[:, np.isfinite(recalls[0])].mean(axis=1)

    def charts(self, contenders: Sequence[Contender]) -> list[Chart]:
        first = contenders[0].runs[0].metrics
        classes = [first["positive"]] if len(first["classes"]) == 2 else first["classes"]
        means = {}
        for each in contenders:
            parts = [
                curves.mean_roc(run.predictions, name) for run in each.runs for name in classes
            ]
            means[each.label()] = pd.concat(parts).groupby(level=0).mean()
        of = f"for {classes[0]}" if len(classes) == 1 else "each class against the rest"
        return curves.roc_chart(means, f"Per spectrum, {of}, averaged over folds and seeds.")


class Unmixing(Task):
    """Judged on the measured mixtures where their fractions are known, else on simulated ones."""

    higher_is_better, decimals, plotted = False, 4, 4
    titles: ClassVar[dict[str, str]] = {
        "rmse_label": "RMSE_label",
        "rmse_spectrum": "RMSE_spectrum",
        "rmse_spectrum_high_snr": "RMSE_spectrum, high S/N",
        "rmse_spectrum_low_snr": "RMSE_spectrum, low S/N",
    }

    def scores(self, run: Run) -> Scores:
        return {name: run.metrics[self._part(run)][name] for name in self.titles}

    def questions(self, run: Run) -> pd.DataFrame:
        from raman_dl.evaluate.unmixing import resampling_units  # which loads torch

        table, made = self._table(run), self._part(run) == "validation"
        recipe = str(run.config["data"]["validation"]["simulation"]) if made else ""
        return table.filter(regex="^true_").assign(cluster=resampling_units(table), recipe=recipe)

    def weighted(self, run: Run, weights: np.ndarray) -> np.ndarray:
        from raman_dl.evaluate.unmixing import weighted_rmse

        truth = (asked := self.questions(run)).filter(regex="^true_")
        found = self._table(run)[[name.replace("true_", "fraction_", 1) for name in truth]]
        squares = (found.to_numpy() - truth.to_numpy()) ** 2
        return weighted_rmse(squares, asked["cluster"].to_numpy(), weights)

    def simulated(self, run: Run) -> bool:
        return run.metrics["simulated"] or self._part(run) == "validation"

    def context(self, run: Run) -> str:
        scores = run.metrics[self._part(run)]
        plain, mean = (scores["baselines"][x]["rmse_label"]["value"] for x in BASELINES)
        return (
            f"{scores['spectra']} {'simulated' if self.simulated(run) else 'measured'} mixtures; "
            f"least squares has an RMSE_label of {plain:.4f}, and guessing the mean {mean:.4f}."
        )

    def _part(self, run: Run) -> str:
        measured = run.metrics["measured"]
        known = measured and measured["rmse_label"]["value"] is not None
        return "measured" if known else "validation"

    def _table(self, run: Run) -> pd.DataFrame:
        if self._part(run) == "measured":
            return run.predictions
        return read_table(run.folder / "validation.csv")


TASKS: dict[str, Task] = {"classification": Classification(), "unmixing": Unmixing()}


def task_of(runs: Sequence[Run]) -> Task:
    for run in runs:
        if run.metrics.get("task") not in TASKS:
            raise RamanError(f"{run.folder} holds no model's scores. Leave it out.")
        if run.metrics["task"] != runs[0].metrics["task"]:
            raise RamanError(
                f"{runs[0].folder} is {runs[0].metrics['task']} and {run.folder} is "
                f"{run.metrics['task']}, so their scores cannot be compared. Give runs of one kind."
            )
    return TASKS[runs[0].metrics["task"]]
