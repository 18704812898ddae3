"""Where streams begin: a file for each source."""
