"""Text as people write and save it: encodings, YAML, CSV tables, and units in names."""
