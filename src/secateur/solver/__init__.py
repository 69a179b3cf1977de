"""From a request to a result: what `solve`, `check` and the command line run."""
