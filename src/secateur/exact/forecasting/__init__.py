"""Estimating the work that is left by sampling the tree. Nothing here bears on a proof."""
