"""Other ways to run an exact search in parallel, made of the parts in `exact`."""
