"""Ant colonies: Ant System and MAX-MIN Ant System, for any problem of permutations."""
