# Training mixtures as in the miRNA paper.
recipe: paper
shift: 4  # points
shift_each: false  # shift each component on its own, and not the mixture as one
noise_low: 1.0e-5  # variance, for a reference of height 1
noise_high: 1.0e-3
log_noise: false
