"""Heuristics on a cluster: a session on each worker, and a stand-in for it here."""
