"""Name the arm's movements and predict its next posture, with an autoregressive self-organising map (ARSOM).

A posture becomes `signals`, and a window of signals becomes `features`. The `arsom` finds the unit that fits the window
best. The `decoder` and the `timeline` turn the units' labels into movements, and the `predictor` runs the winning
unit's filter. The `forecaster` looks further ahead, and `opening` keeps an unseen hand from grasping. A `track` joins
these, and the `describer` runs tracks on a stream of postures, or with `hindsight`.

The `link_arsom` lifts 2D links to postures. The `link_describer` runs it alone, and the `link_proposer` inside watch.
`training` makes all units from joint logs.
"""
