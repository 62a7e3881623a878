"""Name the arm's movements and predict its next posture, with an autoregressive self-organising map (ARSOM).

A posture becomes `signals`, and a window of signals becomes `features`. The `arsom` finds the unit that fits the window
best. The `decoder` and the `timeline` turn the units' labels into movements, and the `predictor` runs the winning
unit's filter. The `describer` joins these for a stream of postures, and `training` makes the map from joint logs.
"""
