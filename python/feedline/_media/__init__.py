"""Drives PyAV for the core. Import its modules through `_bridge.import_media`."""
