"""Studies: runs of several methods on several instances with several seeds, and their report."""
