"""Search by layers: all states of one depth at a time, on threads or on a GPU."""
