"""What stands between every control law and the robot, one guard a file."""
