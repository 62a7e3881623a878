"""From pixels to link estimates: line_scorer, snakes and calibration."""
