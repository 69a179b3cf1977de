"""Turns files, as users save them, into sheets of cells or into lines of words."""
