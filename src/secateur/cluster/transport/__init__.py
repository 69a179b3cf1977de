"""Reaching or starting Dask workers, and calling them."""
