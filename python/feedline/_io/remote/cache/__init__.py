"""Filling the disk cache. The core reads it; see `cpp/feedline/io/disk_cache.h`."""
