"""The command `armsight-ros`, which is also `python3 -m armsight.ros`."""

import sys

from armsight.errors import ArmsightError
from armsight.interrupts import stop_requests


def main() -> None:
    """Run the node until Ctrl-C, and turn an error that the user can mend into one line and the status 1."""
    try:
        import rclpy
        from rclpy.signals import SignalHandlerOptions

        from armsight.ros import node
    except ImportError as error:
        sys.exit(
            f"error: {sys.executable} cannot load ROS 2 ({error}). Source its setup.bash, and install Armsight's light "
            "client with the Python of ROS, as docs/ros.md shows."
        )
    # The handlers of ROS would shut it down before the arm has been told to stop.
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        with stop_requests() as stop:
            node.run(stop)
    except (ArmsightError, OSError) as error:
        sys.exit(f"error: {error}")
    finally:
        rclpy.try_shutdown()


if __name__ == "__main__":
    main()
