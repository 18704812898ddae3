"""Other libraries' interfaces on top of feedline. See `feedline.compat.v1`."""
