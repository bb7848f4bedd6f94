"""What a comparison reads from the runs of each task."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
import pandas as pd

from raman_dl.charts import Chart
from raman_dl.errors import RamanError
from raman_dl.evaluate import curves
from raman_dl.evaluate.metrics import weighted_scores
from raman_dl.workflows.contenders import Contender
from raman_dl.workflows.run_folder import Run

Scores = dict[str, dict[str, float]]
"""``value``, ``low`` and ``high`` by the score's name. The first is the one that ranks."""


class Task(ABC):
    higher_is_better: bool
    decimals: int
    titles: dict[str, str]

    @abstractmethod
    def scores(self, run: Run) -> Scores: ...

    @abstractmethod
    def questions(self, run: Run) -> pd.DataFrame:
        """Each scored spectrum's ``group`` and truth. Runs are paired only where these agree."""

    @abstractmethod
    def weighted(self, run: Run, weights: np.ndarray) -> np.ndarray:
        """The first score under each row of (draws, clusters) weights."""

    def charts(self, contenders: Sequence[Contender]) -> list[Chart]:
        return []


class Classification(Task):
    higher_is_better, decimals = True, 3

    def __init__(self) -> None:
        self.titles = {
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
        return run.predictions[["row", "repeat", "fold", "group", "label"]]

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


TASKS: dict[str, Task] = {"classification": Classification()}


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
