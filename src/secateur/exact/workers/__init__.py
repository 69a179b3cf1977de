"""The explorers of one device, as the host drives them."""
