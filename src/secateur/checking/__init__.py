"""Checks that a problem's functions agree with each other and with a search's result."""
