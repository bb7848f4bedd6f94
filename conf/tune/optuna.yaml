# Searches the model's `search` space inside each fit, on its training groups alone.
method: optuna
trials: 30  # the first is the config as given
folds: 3  # inner grouped folds
prune: true  # drop a trial that is behind the median after an inner fold
