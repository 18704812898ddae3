"""A running stream: the feed, its states and its statistics."""
