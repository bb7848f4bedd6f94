# One share of the groups is held out.
method: holdout
test_size: 0.25
repeats: 1
seed: 0
