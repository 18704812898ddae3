"""What the modules for PyTorch, JAX and their trainers share."""
