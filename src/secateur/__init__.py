"""Exact and heuristic combinatorial search on CPU threads, GPUs and clusters.

The names in `__all__` and the package `secateur.toolkit` are public. All else is private.
"""

import lazy_loader

__version__ = "0.1.0"

# The names are in __init__.pyi, and are imported on first use so that `--help` waits for nothing.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
