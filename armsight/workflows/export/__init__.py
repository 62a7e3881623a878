"""Results in the formats of other tools: a run as MCAP, and a corrected copy of a LeRobot data set."""
