"""Searches that look for good solutions and prove nothing."""
