"""How much the check before a search may try."""

QUICK_CHECK_SECONDS, QUICK_CHECK_SOLUTIONS, QUICK_CHECK_MOVES = 0.5, 300, 200
