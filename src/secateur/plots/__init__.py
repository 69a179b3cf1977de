"""Pictures in files. This is the only package that knows Matplotlib."""
