"""Streams: the recipes, how they become native stages, and the feeds that run them."""
