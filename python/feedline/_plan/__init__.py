"""A stream as a tree of nodes, and the passes that rewrite it."""
