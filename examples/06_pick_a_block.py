"""The whole pick in the simulated cell, from pictures alone. It writes pick.mp4, and takes half a minute.

The fixed camera finds the block, the predicted hand-off brings it into the hand camera's view, the servo settles on
the corners found there, and the gripper lifts it. `Picker("reach")` approaches by the learned reach instead.
"""

from pathlib import Path

from armsight.servoing import Picker, Sighting, TargetFinder, random_print, write_video

label = random_print(seed=7)  # Any square RGB picture with some texture will do.
picker = Picker("handoff", controller="ibvs", label=label)
world = picker.random_world(seed=3)

# The first step by itself. With a real camera, this is all that gives a servo its features.
seen = TargetFinder(label).find(world.pictures.fixed(world.filmed))
if isinstance(seen, Sighting):
    print(f"The fixed camera sees corners at {seen.corners_px.round(1).tolist()}")
else:
    print(seen.reason)

pick = picker.pick(world)
print(pick.report())
write_video(pick, Path("pick.mp4"))
if not pick.succeeded:
    raise SystemExit(f"The pick failed: {pick.report()['failure']}")
