"""Compiles plain Python functions to machine code for a CPU or a GPU, and runs that code.

This is the only package that knows LLVM, PTX or a GPU's driver. Numba is imported by
the `compiler` subpackage alone, and that only when the cache has no code to offer.
"""

from secateur.targets import lanes as lanes
