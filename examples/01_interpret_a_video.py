"""Open a station, hand it frames, and read what it makes of them.

python examples/01_interpret_a_video.py armsight-demo/station armsight-demo/footage/unseen.mp4
"""

import sys

import armsight

station = armsight.Station.open(sys.argv[1])
agent = station.agent()
for time, image in armsight.read_frames(sys.argv[2]):
    seen = agent.interpret(image, time)
    if seen.posture is None:
        print(f"{time:6.2f} s  lost: {seen.reason}")
    else:
        x, y, z = station.arm.tool_pose(seen.posture.joints)[:3, 3]
        print(f"{time:6.2f} s  {seen.predicate:<16} tool at ({x:.3f}, {y:.3f}, {z:.3f}) m")
