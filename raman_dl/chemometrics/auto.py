"""`model=auto`: a blend of classifiers that tunes itself on held-out groups."""

from __future__ import annotations

import numpy as np
import pandas as pd

from raman_dl.charts import Chart
from raman_dl.chemometrics.auto_blend import blend_weights, decision_rule
from raman_dl.chemometrics.auto_network import NoisyNetworks
from raman_dl.chemometrics.auto_ridge import GroupedRidge
from raman_dl.chemometrics.auto_targets import Targets
from raman_dl.chemometrics.auto_views import Views
from raman_dl.chemometrics.classifier import Progress, SpectralClassifier
from raman_dl.chemometrics.labelled import Labelled
from raman_dl.errors import listing
from raman_dl.splits import class_counts_by_group, codes

RIDGES = (
    ("as given", None, None),
    ("smoothed", None, None),
    ("Vancouver", None, None),
    ("slope", None, None),
    ("convolutions", None, None),
    ("as given", None, 20),
    ("Vancouver", None, 10),
    ("as given", 0.25, None),
    ("smoothed", 0.25, None),
    ("AsLS", 0.5, None),
    ("slope", 0.5, None),
    ("curvature", 0.5, None),
    ("local contrast", 0.5, None),
    ("as given", 0.5, 20),
)
"""The view, gamma and components of each `GroupedRidge`."""

NETWORKS = ((("smoothed",), 1.0), (("smoothed", "slope", "local contrast"), 2.0))
"""The views and noise of each `NoisyNetworks`."""

NETWORK_SHARE = 1 / 3
"""Of the blend, before any evidence."""

BLOCK = 2048


class AutoClassifier(SpectralClassifier):
    """Kernel ridge and small networks on several views of a spectrum, blended. Nothing to tune.

    Every member scores each training group without having seen it. Those scores choose the ridge
    penalties, the blend weights and the decision rule.

    Args:
        kernel_size: the most spectra in one kernel. Beyond it, this many are drawn evenly from
            the classes and groups to tune on and to serve as landmarks, and all spectra are then
            fitted in blocks, so that time grows linearly.

    Attributes:
        members_: the fitted `GroupedRidge` and `NoisyNetworks`.
        weights_: each member's share of the blend.
        accuracies_: each member's balanced accuracy on the groups that it was tuned on.
    """

    def __init__(self, kernel_size: int = 2500, random_state: int | None = 0) -> None:
        self.kernel_size = kernel_size
        self.random_state = random_state

    def check_options(self) -> None:
        self._require_counts(kernel_size=2 * len(self.classes_))

    def _fit(self, data: Labelled, progress: Progress) -> None:
        everything = Targets(data.y, self._units(data))
        rows = _even_sample(everything, self.kernel_size, data.seed)
        targets = Targets(data.y[rows], codes(everything.groups[rows]))
        ridges = [GroupedRidge(*options) for options in RIDGES]
        networks = [NoisyNetworks(*options, data.seed) for options in NETWORKS]
        self.members_ = [*ridges, *networks]
        self.views_ = Views(data.seed).fit(data.wavenumber)

        views = self.views_.transform(data.values[rows])
        held_out = []
        for ridge in ridges:
            held_out.append(ridge.fit_held_out(views, targets))
            progress(len(held_out) / len(self.members_) * len(rows) / len(data))
        if len(rows) == len(data):
            inputs = [network.features(views) for network in networks]
        else:
            # Further spectra of the same groups are worth less than new groups would be.
            per_group = len(data) / (everything.groups.max() + 1)
            repetition = (per_group / len(rows) * (targets.groups.max() + 1)) ** 0.5
            inputs = self._fit_all_rows(data.values, everything, repetition, progress)
        for network, features in zip(networks, inputs, strict=True):
            held_out.append(network.fit_held_out(features, everything)[rows])

        shares = [(1 - NETWORK_SHARE) / len(ridges), NETWORK_SHARE / len(networks)]
        prior = np.repeat(shares, [len(ridges), len(networks)])
        self.weights_ = blend_weights(np.stack(held_out), prior, targets)
        self.rule_ = decision_rule(np.tensordot(self.weights_, held_out, 1), targets)
        self.accuracies_ = np.array([targets.balanced_accuracy(scores) for scores in held_out])
        progress(1.0)

    def _units(self, data: Labelled) -> np.ndarray:
        """The groups to hold out. A class with one group would vanish with it, so it is split."""
        lone = np.count_nonzero(class_counts_by_group(data.y, data.groups), axis=0) < 2
        if lone.any():
            self.cautions_.append(
                f"The class {listing(self.classes_[lone])} had one training group only, so the "
                "model was tuned on parts of that group, which may not carry over to new ones. "
                "Measure more groups."
            )
        units = data.groups.copy()
        for label in np.flatnonzero(lone):
            rows = np.flatnonzero(data.y == label)
            units[rows] = units.max() + 1 + np.arange(len(rows)) * 5 // len(rows)
        return codes(units)

    def _fit_all_rows(
        self, values: np.ndarray, targets: Targets, repetition: float, progress: Progress
    ) -> list[np.ndarray]:
        """Refit the ridges in one pass over the blocks, and collect each network's features."""
        ridges, networks = self.members_[: len(RIDGES)], self.members_[len(RIDGES) :]
        moments = [0.0] * len(ridges)
        features: list[list[np.ndarray]] = [[] for _ in networks]
        for start in range(0, len(values), BLOCK):
            rows = slice(start, start + BLOCK)
            views = self.views_.transform(values[rows])
            for k, ridge in enumerate(ridges):
                moments[k] += ridge.moments(views, targets.one_hot[rows], targets.weights[rows])
            for network, blocks in zip(networks, features, strict=True):
                blocks.append(network.features(views).astype(np.float32))
            progress(len(ridges) / len(self.members_) * max(start, self.kernel_size) / len(values))
        for ridge, summed in zip(ridges, moments, strict=True):
            ridge.refit(summed, ridge.penalty_ * repetition)
        return [np.vstack(blocks) for blocks in features]

    def _logits(self, values: np.ndarray) -> np.ndarray:
        blended = np.zeros((len(values), len(self.classes_)))
        for start in range(0, len(values), BLOCK):
            views = self.views_.transform(values[start : start + BLOCK])
            for weight, member in zip(self.weights_, self.members_, strict=True):
                if weight:
                    blended[start : start + BLOCK] += weight * member.scores(views)
        matrix, offset = self.rule_
        return blended @ matrix + offset

    def _charts(self, data: Labelled) -> list[Chart]:
        weight, accuracy = "Share of the blend", "Inner balanced accuracy"
        names = [member.name for member in self.members_]
        table = pd.DataFrame({"Member": names, weight: self.weights_, accuracy: self.accuracies_})
        return [
            Chart(
                "auto_weights",
                "What the blend is made of",
                "bar",
                table,
                x="Member",
                y=weight,
                caption="With few groups the shares stay near their starting values.",
            ),
            Chart(
                "auto_members",
                "Each member alone",
                "bar",
                table,
                x="Member",
                y=accuracy,
                levels={"chance": 1 / len(self.classes_)},
                caption="These scores tuned the model, so they are optimistic. Do not report them.",
            ),
        ]


def _even_sample(targets: Targets, most: int, seed: int) -> np.ndarray:
    """At most this many ascending rows: classes take turns, and so do the groups within each."""
    rows = pd.DataFrame({"y": targets.y, "group": targets.groups}).sample(frac=1, random_state=seed)
    for keys in (["y", "group"], ["y"]):
        rows = rows.iloc[rows.groupby(keys).cumcount().argsort(kind="stable")]
    return np.sort(rows.index[:most])
