"""Take a Franka's tool to a point, by the camera alone. It has been tried only against franky-sim, never on hardware.

pip install franky-control
armsight serve --station STATION --source CAMERA
python examples/11_guide_a_franka.py 0.45 0.1 0.3 --host ROBOT --move

Without --move it tells what it would do, and does not connect to the robot. Keep a hand on the emergency stop.
"""

import argparse
import sys

import franky

import armsight


class Franka:
    """A `Driver` that sends velocities. `names` are the URDF's seven joints, from the base on."""

    def __init__(self, host, names):
        self.robot = franky.Robot(host, realtime_config=franky.RealtimeConfig.Ignore)
        self.robot.relative_dynamics_factor = 0.5
        self.names = names
        self.has_moved = False

    def encoders(self):
        return {}

    def obey(self, guidance):
        velocities = [guidance.joint_velocities[name] for name in self.names]
        watchdog = franky.Duration(round(1000 * guidance.valid_for))  # After it, franky brakes by itself.
        self.has_moved = True
        self.robot.move(franky.JointVelocityMotion(velocities, watchdog), asynchronous=True)

    def stop(self):
        if self.has_moved:
            self.robot.move(franky.JointVelocityStopMotion())


parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("point", nargs=3, type=float, help="x, y and z in the base frame, in metres")
parser.add_argument("--host", help="the robot's address")
parser.add_argument("--move", action="store_true", help="really move the robot")
parser.add_argument("--tolerance", type=float, help="in metres")
parser.add_argument("--connect", default="127.0.0.1:50051")
arguments = parser.parse_args()
if arguments.move and not arguments.host:
    parser.error("--move needs the robot's --host")

goal = armsight.PointGoal(arguments.point)
settings = armsight.GuideSettings(tolerance=arguments.tolerance)
with armsight.Client(arguments.connect) as client, client.servo.guide(settings) as guide:
    if arguments.move:
        last = armsight.drive(guide, Franka(arguments.host, client.scene().arm.joint_names[:7]), goal)
    else:
        last = guide.step(goal)
        print("Nothing is moved without --move. The tool would go by:", last.path.round(3), sep="\n")
print(f"{last.state}: {1000 * last.error:.1f} mm from the goal, seen to {1000 * last.deviation:.1f} mm. {last.reason}")
sys.exit(last.state not in ("converged", "running"))
