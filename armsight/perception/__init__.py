"""From a camera's frames to the arm's postures.

`tracker` is the way in, and `model` holds what it needs from teaching. Frames are rectified to a working view (`frame`)
and checked (`checks`). Snakes then measure the joints (`snakes`), starting from a prediction, or from a search if there
is none (`detection`, `acquisition`). `training` learns the model.
"""
