"""A stream as data: its tree of stages, and how that becomes the stages of the core."""
