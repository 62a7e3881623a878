"""Say in plain words what Armsight makes of a file, with the readers that every command uses."""
