"""The client's end of each kind of stream."""
