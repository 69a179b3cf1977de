"""What a table of cells means, whether it came from a file or a data frame. It knows no solver."""
