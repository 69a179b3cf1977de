"""The knapsack problem: with one limit or several, and one piece of an item or several."""
