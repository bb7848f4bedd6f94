# The folds are the values of a column.
method: column
column: fold
