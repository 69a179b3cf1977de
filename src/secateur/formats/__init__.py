"""Readers of instances."""
