# By spectrum. A patient is then on both sides, so the scores do not hold for new patients.
method: random
folds: 5
repeats: 1
seed: 0
