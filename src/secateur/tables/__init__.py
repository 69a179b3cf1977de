"""Reads instances from users' tables, in files or data frames. It knows nothing of solvers."""
