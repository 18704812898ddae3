"""Folders that `tensorflow-datasets` prepared, read from their two JSON files alone."""
