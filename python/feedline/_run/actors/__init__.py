"""Feeds whose work is done by Ray's actors. `docs/architecture.md` says how."""
