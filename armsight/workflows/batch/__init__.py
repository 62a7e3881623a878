"""Do many jobs at once, on this machine or on a cluster, and watch many recordings in that way."""
