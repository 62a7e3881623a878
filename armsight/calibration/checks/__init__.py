"""Reasons to refuse a calibration, or to leave a recording out."""
