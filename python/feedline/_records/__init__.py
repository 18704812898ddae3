"""Feature specs, messages, and the readers and writers of records."""
