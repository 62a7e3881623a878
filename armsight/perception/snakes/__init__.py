"""Measure the joints in a frame, with a snake (an active contour) on each link's outline."""
