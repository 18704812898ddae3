"""Arguments, text and arrays: what every other part uses."""
