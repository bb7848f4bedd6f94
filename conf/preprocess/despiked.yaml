# For model=auto, which tries its own baselines and so needs the background left in.
steps:
  - {step: despike}
  - {step: snv}
outliers: none
