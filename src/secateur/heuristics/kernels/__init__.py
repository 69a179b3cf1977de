"""The compiled part of local search that all methods share."""
