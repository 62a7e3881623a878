"""The learned hand-off: one move from anywhere to a pose from which the hand camera can servo."""
