"""Teach a station from a recording that has its joint log beside it, and say what to do if that is refused.

python examples/08_teach_a_station.py armsight-demo/footage/teaching.mp4 armsight-demo/footage/spider.urdf my-station
"""

import argparse
import sys

import armsight

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("recording")
parser.add_argument("robot", help="the arm's URDF")
parser.add_argument("out", help="the station folder to make")
parser.add_argument("--camera", help="a camera file; without one, the lens is found too")
parser.add_argument("--effort", type=float, default=1.0, help="train this many times as long")
arguments = parser.parse_args()


def show_stage(stage: str, share: float) -> None:
    print(f"\r{stage:<40} {share:4.0%}", end="", file=sys.stderr)


try:
    taught = armsight.teach(
        arguments.recording,
        robot=arguments.robot,
        out=arguments.out,
        camera=arguments.camera,
        effort=arguments.effort,
        progress=show_stage,
    )
except armsight.CalibrationRefused as refusal:
    sys.exit(f"\nNo camera fits ({refusal.cause}). Look at {refusal.picture}.")
except armsight.ArmsightError as error:
    sys.exit(f"\n{error}")

print(file=sys.stderr)
print(taught.summary())
print(f"The station knows the joints {', '.join(taught.station.arm.joint_names)}. Look at {taught.report}.")
