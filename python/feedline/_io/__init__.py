"""File names, and files that are not local."""
