"""The N-Queens problem."""
