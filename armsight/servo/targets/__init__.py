"""Finding a flat target from one reference picture: its corners in a picture, and its place in space."""
