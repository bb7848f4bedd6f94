# The noise of the miRNA paper's cross-validation.
defaults: [paper, _self_]

noise_low: 1.0e-3
noise_high: 1.0e-1
