"""The viewer, overlays and plots."""
