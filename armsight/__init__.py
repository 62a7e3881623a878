"""Armsight: an independent witness for a robot arm."""
