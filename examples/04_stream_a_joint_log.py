"""Stream a joint log to a live agent that is playing the log's video, and print the faults that it finds.

armsight serve --station STATION --source VIDEO --loop
python examples/04_stream_a_joint_log.py LOG --break-joint NAME

With a real robot, all that is needed is `reporter.send(positions)` wherever its state arrives.
"""

import argparse
import math
import threading
import time

import armsight

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("log")
parser.add_argument("--connect", default="127.0.0.1:50051")
parser.add_argument("--seconds", type=float, default=60, help="how long to stream, unless an encoder fails first")
parser.add_argument("--break-joint", help="add 10 degrees to this joint after 3 s")
arguments = parser.parse_args()


def print_until_an_encoder_fails(faults):
    """Print each fault event, up to the first that blames an encoder."""
    for event in faults:
        print(f"Fault {event.fault.id} ({event.fault.kind}, {', '.join(event.fault.joints)}) {event.phase}:")
        print(f"  {event.fault.message}")
        if event.fault.kind == "encoder":
            return


with armsight.Client(arguments.connect) as client, client.joint_reporter() as reporter:
    arm = client.scene().arm
    if arguments.break_joint not in (None, *arm.joint_names):
        parser.error(f"--break-joint must be one of {', '.join(arm.joint_names)}")
    log = armsight.read_joint_log(arguments.log, arm)
    alarm = threading.Thread(target=print_until_an_encoder_fails, args=[client.subscribe_faults()])
    alarm.start()
    begun = None
    checked = set()
    for reading in client.watch_postures():
        if reading.stale:
            continue
        if reading.position is None:
            parser.error("the server's --source must be the log's video")
        now = time.time()
        begun = begun or now
        if now - begun > arguments.seconds or not alarm.is_alive():
            break
        # Stand in for the robot: its joints are now what the log has at the video's present position.
        positions = dict(zip(arm.joint_names, log.at(reading.position + reading.age), strict=True))
        if arguments.break_joint and now - begun > 3:
            positions[arguments.break_joint] += math.radians(10)
        reporter.send(positions, now)
        checked |= set(arm.joint_names) - set(reading.interpretation.unchecked)

    print("Checked:", ", ".join(name for name in arm.joint_names if name in checked) or "no joint")
