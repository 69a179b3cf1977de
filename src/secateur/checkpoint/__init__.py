"""Progress that outlives a run. docs/checkpoints.md defines the file."""
