"""What a search costs in joules. Sensors are only read, and their failure never ends a search."""
