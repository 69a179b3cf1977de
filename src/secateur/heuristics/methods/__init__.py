"""The methods of local search. Each only decides which moves to try next."""
