"""scikit-learn estimators and solvers."""
