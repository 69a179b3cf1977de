"""Plots a result, or a comparison of several runs."""
