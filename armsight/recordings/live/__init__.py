"""Frames and joints as they happen, and the files that they are recorded to."""
