# Fit on data.path, and score on split.path.
method: test_file
path: null
