"""Defines the result of a search, and prints, saves, draws, verifies and compares it."""
