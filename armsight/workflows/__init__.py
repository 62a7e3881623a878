"""Whole jobs with their reports."""
