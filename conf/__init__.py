"""Hydra config groups, shipped in the wheel."""
