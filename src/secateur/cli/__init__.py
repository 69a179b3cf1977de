"""The command line: a thin layer over `read` and `solve`."""
