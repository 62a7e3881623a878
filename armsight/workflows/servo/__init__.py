"""The work of the servo commands: show a goal, train, learn to reach, locate a target, and repeat the papers."""
