"""The operations on tensors, a file for each family."""
