"""The exact search of a TSP: its decisions, its bounds, and the cutting planes at its root."""
