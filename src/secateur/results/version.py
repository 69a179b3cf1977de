"""Holds the version of the JSON format, so that reading a saved result needs no NumPy."""

FORMAT_VERSION = 1
