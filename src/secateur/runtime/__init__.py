"""Running work and sharing it out. Nothing here knows a problem."""
