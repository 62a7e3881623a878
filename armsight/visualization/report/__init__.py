"""Figures and pages that are saved to files: the teaching report, an arm to scale, and the servo studies."""
