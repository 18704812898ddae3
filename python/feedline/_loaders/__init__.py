"""What the loaders for PyTorch, JAX and their trainers share."""
