"""Tours with time windows: the travelling salesman problem in which each stop has its hours."""
