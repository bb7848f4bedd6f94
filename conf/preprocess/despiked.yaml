# Cosmic rays removed, and nothing else.
defaults: [default, _self_]

baseline: null
scale: null
outliers: none
