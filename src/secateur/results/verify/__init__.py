"""Reading a solution back from a file, and checking what the file says of it."""
