"""From pixels to link estimates: evidence, snakes and calibration."""
