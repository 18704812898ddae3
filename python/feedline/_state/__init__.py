"""Saved states: making, comparing and merging them, and going on from them."""
