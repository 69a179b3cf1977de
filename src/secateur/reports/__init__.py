"""A solution in its user's terms. Figures are worked out afresh, with none of the solver's code."""
