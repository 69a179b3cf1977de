"""The compiled part of branch-and-bound, which runs on CPU threads and on GPUs alike."""
