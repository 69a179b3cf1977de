"""The part of `targets` that needs Numba. Imported only when something must be compiled."""
