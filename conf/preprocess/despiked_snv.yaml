# For model=auto, which tries its own baselines and so needs the background left in.
defaults: [default, _self_]

baseline: null
outliers: none
