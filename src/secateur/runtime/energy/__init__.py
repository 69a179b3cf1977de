"""Measuring the energy that a run uses."""
