"""What the viewer shows: a recorded run or a live agent. Nothing here needs a window."""
