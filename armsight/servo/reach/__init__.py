"""Learning to reach: a Markov decision process over motor commands, three learners, their memory and a planner."""
