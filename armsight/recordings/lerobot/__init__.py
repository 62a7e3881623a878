"""LeRobot data sets: their index, and the files of each episode."""
