"""Iterative deepening: proving a lower bound by searching with rising cutoffs."""
