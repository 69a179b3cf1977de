"""The permuted perceptron problem."""
