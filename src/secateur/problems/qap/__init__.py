"""The quadratic assignment problem: facility `i` goes to location `p[i]`."""
