"""The walks of one device, as the host drives them."""
