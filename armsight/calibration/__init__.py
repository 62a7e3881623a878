"""Markerless calibration: the pose, the focal length and the delay of a camera, from the arm that it sees."""
