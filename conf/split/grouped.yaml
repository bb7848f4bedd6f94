# k-fold with whole groups held out; split.repeats repeats it on fresh folds.
method: grouped
folds: 5
repeats: 1
seed: 0
