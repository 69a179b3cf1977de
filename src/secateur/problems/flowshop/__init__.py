"""The permutation flow shop: every job passes every machine in turn, all in one order of jobs."""
