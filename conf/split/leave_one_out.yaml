# Each group is held out alone.
method: leave_one_out
