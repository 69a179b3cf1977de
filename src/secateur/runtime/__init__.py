"""What exact and heuristic searches share: hardware, threads, the incumbent and the monitor."""
