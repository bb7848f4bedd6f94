# Each batch is held out whole.
method: batch
column: batch
