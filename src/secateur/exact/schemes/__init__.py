"""The literature's other ways to run branch-and-bound in parallel, and the choice among them."""
