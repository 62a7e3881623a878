"""Take an SO-100's or SO-101's tool to a point, by the camera alone. It has been tried only against a stand-in.

Teach the station from a LeRobot data set of this arm, so that it knows LeRobot's names and units. Then, beside LeRobot:

armsight serve --station STATION --source CAMERA
python examples/12_guide_a_lerobot_arm.py 0.2 0.05 0.08 --port /dev/ttyACM0 --id my_follower --move

Without --move it tells what it would do, and does not connect to the robot. Start with the arm at rest, since LeRobot
lets it go slack for a moment as it connects. At the end the arm goes on holding its posture.
"""

import argparse
import sys

from lerobot.robots.so_follower import SO101Follower, SO101FollowerConfig

import armsight


class LeRobotArm:
    """A `Driver` that sends positions, for any LeRobot robot whose joints are named `MOTOR.pos`."""

    def __init__(self, robot):
        self.robot = robot

    def encoders(self):
        return {name: value for name, value in self.robot.get_observation().items() if name.endswith(".pos")}

    def obey(self, guidance):
        self.robot.send_action(dict(guidance.set_points))

    def stop(self):
        """The motors stop at the last set-point, at most one step ahead. A fresh reading would let them sag."""


parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("point", nargs=3, type=float, help="x, y and z in the base frame, in metres")
parser.add_argument("--port", help="the arm's serial port")
parser.add_argument("--id", help="the name under which LeRobot calibrated it")
parser.add_argument("--no-degrees", action="store_true", help="the data set's joints ran from -100 to 100")
parser.add_argument("--move", action="store_true", help="really move the robot")
parser.add_argument("--tolerance", type=float, help="in metres")
parser.add_argument("--connect", default="127.0.0.1:50051")
arguments = parser.parse_args()
if arguments.move and not (arguments.port and arguments.id):
    parser.error("--move needs the robot's --port and --id")

goal = armsight.PointGoal(arguments.point)
settings = armsight.GuideSettings(tolerance=arguments.tolerance)
with armsight.Client(arguments.connect) as client, client.servo.guide(settings) as guide:
    if arguments.move:
        config = SO101FollowerConfig(
            port=arguments.port,
            id=arguments.id,
            use_degrees=not arguments.no_degrees,
            disable_torque_on_disconnect=False,  # Or the arm would fall.
        )
        robot = SO101Follower(config)
        robot.connect(calibrate=False)
        try:
            last = armsight.drive(guide, LeRobotArm(robot), goal)
        finally:
            robot.disconnect()
    else:
        last = guide.step(goal)
        print("Nothing is moved without --move. The tool would go by:", last.path.round(3), sep="\n")
print(f"{last.state}: {1000 * last.error:.1f} mm from the goal, seen to {1000 * last.deviation:.1f} mm. {last.reason}")
sys.exit(last.state not in ("converged", "running"))
