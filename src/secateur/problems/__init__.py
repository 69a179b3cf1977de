"""The built-in problems. They use nothing that a user's problem could not."""
