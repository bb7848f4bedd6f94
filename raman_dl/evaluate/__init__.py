"""Cross-validation, tuning, scores with intervals, comparisons and calibration."""
