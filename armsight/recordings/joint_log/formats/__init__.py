"""The formats in which joints are logged. Each module reads one into a `RawLog`."""
