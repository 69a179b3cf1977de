"""Runners, each of which drives the walks of one device from the host."""
