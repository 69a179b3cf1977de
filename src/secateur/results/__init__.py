"""A result, and the ways to print, save, draw, verify and compare it."""
