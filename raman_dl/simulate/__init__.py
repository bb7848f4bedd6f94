"""Augmentation, mixture simulation and simulated cohorts."""
