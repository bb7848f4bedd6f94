"""Batched preprocessing steps and quality checks."""

from raman_dl.preprocess.axis import Crop, Resample, interpolate, onto_axis
from raman_dl.preprocess.pipeline import Pipeline
from raman_dl.preprocess.scale import SNV
from raman_dl.preprocess.step import Step

__all__ = ["SNV", "Crop", "Pipeline", "Resample", "Step", "interpolate", "onto_axis"]
