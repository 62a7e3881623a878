"""Compare the encoders with what is seen, and notice a camera that has moved."""
