"""Checkpoints, which let a later run resume a search. The manual defines the file format."""
