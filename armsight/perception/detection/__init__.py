"""Find the arm in a frame with no posture to start from."""
