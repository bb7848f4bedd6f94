"""What preprocessing does to held-out scores on real cohorts, and despiking to real bands.

Run with preset changes to compare other choices: ``accuracy_preprocess.py baseline.step=arpls``.
"""

import sys

import numpy as np
from harness import SHARED
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import GroupKFold, StratifiedGroupKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from raman_dl import Spectra, read
from raman_dl.preprocess import Despike, Pipeline
from raman_dl.workflows.preprocess import load_preset

COHORTS = ("mouse_colon", "mouse_colon_stages", "covid_serum")
SPLITS = 3


def with_simulated_fluorescence(spectra: Spectra) -> Spectra:
    """Add a broad hump 2-10 times as high as the bands, and a spike to one spectrum in five."""
    rng = np.random.default_rng(0)
    axis, values, count = spectra.wavenumber, spectra.intensity, len(spectra)
    height = np.ptp(values, axis=1, keepdims=True)
    centre, width = rng.uniform(400, 1600, (count, 1)), rng.uniform(400, 900, (count, 1))
    humps = rng.uniform(2, 10, (count, 1)) * np.exp(-0.5 * ((axis - centre) / width) ** 2)
    for row in rng.choice(count, count // 5, replace=False):
        start = rng.integers(len(axis))
        humps[row, start : start + rng.integers(1, 6)] += rng.uniform(1, 10)
    return spectra.replace(intensity=values + height * humps)


def balanced_accuracy(spectra: Spectra) -> float:
    """The mean over three classifiers and three five-fold splits by group."""
    labels, groups = spectra.column("label").astype(str), spectra.column("group")
    classes = len(set(labels))
    models = (
        make_pipeline(
            PCA(20, random_state=0), LinearDiscriminantAnalysis(priors=[1 / classes] * classes)
        ),
        make_pipeline(StandardScaler(), LogisticRegression(C=0.01, class_weight="balanced")),
        make_pipeline(StandardScaler(), SVC(C=10, class_weight="balanced")),
    )
    scores = []
    for seed in range(SPLITS):
        splitter = StratifiedGroupKFold(shuffle=True, random_state=seed)
        folds = list(splitter.split(labels, labels, groups))
        for model in models:
            predicted = cross_val_predict(model, spectra.intensity, labels, cv=folds)
            scores.append(balanced_accuracy_score(labels, predicted))
    return float(np.mean(scores))


def transfer_error(clean: Spectra, drifted: Spectra) -> float:
    """RMSE of sugar fractions: PLS trained before the drift, tested on other wells after it."""
    truth = clean.meta.filter(like="fraction_").to_numpy()
    train, test = next(GroupKFold(2).split(truth, groups=clean.column("group")))
    model = PLSRegression(8, scale=False).fit(clean.intensity[train], truth[train])
    return float(np.sqrt(np.mean((model.predict(drifted.intensity[test]) - truth[test]) ** 2)))


def main(changes: list[str]) -> None:
    pipelines = {"default": load_preset("default", changes)}
    if not changes:
        pipelines = {"snv": load_preset("snv"), **pipelines}
    cohorts = [read(SHARED / "data" / f"{name}.h5") for name in COHORTS]
    sugars = [read(SHARED / "data" / f"sugar_mixtures{end}.h5") for end in ("", "_drifted")]
    for name, pipeline in pipelines.items():
        given = [balanced_accuracy(pipeline(cohort)) for cohort in cohorts]
        added = [balanced_accuracy(pipeline(with_simulated_fluorescence(c))) for c in cohorts]
        clean, drifted = map(pipeline, sugars)
        print(
            f"{name} {changes or ''}: as published {np.round(given, 3)}, with simulated "
            f"fluorescence {np.round(added, 3)}; sugar RMSE {transfer_error(clean, clean):.4f}, "
            f"after simulated drift {transfer_error(clean, drifted):.4f}",
            flush=True,
        )
    for path in [] if changes else sorted((SHARED / "data").glob("*.h5")):
        raw = read(path)
        changed = Pipeline([Despike()])(raw).intensity != raw.intensity
        print(
            f"despike {path.name}: {changed.any(axis=1).sum()} of {len(raw)} spectra changed, "
            f"at most {changed.sum(axis=0).max()} at any one wavenumber"
        )


if __name__ == "__main__":
    main(sys.argv[1:])
