"""Send frames of your own to a server, which gives them a tracker of their own.

armsight serve --station STATION
python examples/03_interpret_your_own_frames.py VIDEO
"""

import argparse
from itertools import takewhile

import armsight

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("video")
parser.add_argument("--connect", default="127.0.0.1:50051")
parser.add_argument("--seconds", type=float, default=10, help="how much of the video to send")
arguments = parser.parse_args()

statuses = []
movements = []
with armsight.Client(arguments.connect) as client, client.agent() as agent:
    for frame in takewhile(lambda frame: frame.time < arguments.seconds, armsight.read_frames(arguments.video)):
        seen = agent.interpret(frame.image, frame.time)  # The bytes of a JPEG or PNG file would do as well.
        statuses.append(seen.status)
        movements += seen.movements
    movements += agent.finish().movements

print(f"Tracked {statuses.count('tracking')} of {len(statuses)} frames.")
for movement in movements:
    if movement.end is not None:  # Each is told twice: when it has begun, and when it has ended.
        print(f"{movement.start:6.2f} to {movement.end:6.2f} s: {movement.predicate}")
