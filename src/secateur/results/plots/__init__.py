"""The plot of a result, and that of several runs."""
