"""Branch-and-bound. Nothing here names a problem or knows a piece of hardware."""
