"""What calibration reads from recordings: views, tracks, and the log at their times."""
