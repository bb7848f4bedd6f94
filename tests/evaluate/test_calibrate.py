from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from raman_dl import RamanError
from raman_dl.evaluate.calibrate import cross_fit, fit_calibration, judge_calibration
from raman_dl.models.calibration import Calibration

OPTIONS = Calibration(["a", "b"], "b")


def held_out(groups=2000, overconfidence=4.0, seed=0):
    """Scores whose true log odds, under equal priors, are known; class b is the rarer."""
    rng = np.random.default_rng(seed)
    truth = np.arange(groups) % 4 == 0
    log_odds = 1.5 * (rng.normal(size=groups) + np.where(truth, 0.75, -0.75))
    p = 1 / (1 + np.exp(-overconfidence * log_odds))
    ids = np.arange(groups)
    columns = {"group": ids, "specimen": ids, "fold": ids % 5, "repeat": 0, "p_a": 1 - p, "p_b": p}
    return pd.DataFrame(columns | {"label": np.where(truth, "b", "a")})


def applied(calibration, table):
    return calibration.apply(table[OPTIONS.columns].to_numpy(), np.arange(len(table)))


@pytest.mark.parametrize("overconfidence", [0.1, 4.0])
def test_the_planted_temperature_is_found(overconfidence):
    fitted = fit_calibration(OPTIONS, held_out(overconfidence=overconfidence))
    assert fitted.sharpness * overconfidence == pytest.approx(1, abs=0.15)


def test_sets_cover_at_their_level_and_calls_are_better_than_predictions():
    table = held_out()
    predictions = table.assign(**cross_fit(OPTIONS, table))
    judged = judge_calibration(predictions, OPTIONS.classes)
    assert judged["coverage"] == pytest.approx(0.9, abs=0.015)
    assert judged["error"] < 0.04 and judged["calls_right"] > 0.83
    assert np.array_equal(predictions.predicted == "b", table.p_b > 0.5)


def test_a_folds_own_labels_do_not_reach_its_calibration():
    table = held_out(200)
    flipped = table.assign(
        label=table.label.mask(table.fold == 0, table.label.map({"a": "b", "b": "a"}))
    )
    before, after = (cross_fit(OPTIONS, t)[table.fold == 0] for t in (table, flipped))
    pd.testing.assert_frame_equal(before, after)


@pytest.mark.parametrize(("name", "label"), [("sensitivity", "b"), ("specificity", "a")])
def test_an_operating_point_holds_on_new_specimens(name, label):
    fitted, new = fit_calibration(replace(OPTIONS, **{name: 0.95}), held_out()), held_out(seed=1)
    right = applied(fitted, new).specimen_predicted == new.label
    assert right[new.label == label].mean() == pytest.approx(0.95, abs=0.025)


def test_too_few_groups_give_no_call():
    table = held_out(8)
    assert set(applied(fit_calibration(OPTIONS, table), table).call) == {"uncertain"}


def test_a_specimen_of_mostly_refused_spectra_gets_no_call():
    raw = np.array([[0.01, 0.99], [np.nan] * 2, [np.nan] * 2] + [[0.01, 0.99]] * 2 + [[np.nan] * 2])
    table = fit_calibration(OPTIONS, held_out(overconfidence=1)).apply(raw, np.arange(6) // 3)
    assert table.call.tolist() == ["b", "", "", "b", "b", ""]
    assert table.specimen_call.tolist() == ["", "", "", "b", "b", "b"]


@pytest.mark.parametrize("bad", [{"level": 90}, {"sensitivity": 0.9, "specificity": 0.9}])
def test_bad_options_are_refused(bad):
    with pytest.raises(RamanError, match="between 0 and 1"):
        replace(OPTIONS, **bad)
