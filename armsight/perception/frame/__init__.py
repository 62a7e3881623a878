"""What is measured on a whole frame: its lens, light, noise, and shift against the background."""
