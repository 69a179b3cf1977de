"""Heuristic searches, which look for good solutions and prove nothing."""
