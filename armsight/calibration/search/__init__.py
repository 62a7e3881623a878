"""Searches for what a local fit cannot reach: a first camera, signs, column order and the hand."""
