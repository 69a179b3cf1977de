"""Reads a solution back from a file, and checks what the file says of it."""
