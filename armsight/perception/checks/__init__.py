"""Checks that a frame still shows the taught cell, from a live camera, and that the arm fits it."""
