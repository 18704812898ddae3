"""The kinds of stage. Those of one format alone stand beside it, in `_sources`."""
