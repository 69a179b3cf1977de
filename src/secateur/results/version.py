"""The version of what users store, apart from the code that needs NumPy to make it."""

FORMAT_VERSION = 1
"""Of a result as JSON."""
