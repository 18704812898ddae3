"""The stores that are read by plain HTTP, with many requests in flight. Each has a file."""
