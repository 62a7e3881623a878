"""What a viewer shows: a run that is replayed, or an agent that is followed. Neither needs a window."""
