"""What every other package needs: errors, words for messages, checks of arguments, and files."""
