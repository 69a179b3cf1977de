"""Files as users save them, turned into sheets of cells or into lines of words."""
