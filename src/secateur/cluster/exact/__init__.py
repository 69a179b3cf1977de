"""Branch-and-bound on a cluster: a coordinator, and a session on each worker."""
