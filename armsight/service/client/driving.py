"""Close the loop between a server's guide and a robot."""

import time
from collections.abc import Callable, Mapping
from typing import Protocol

from armsight.guidance import Goal, Guidance
from armsight.interrupts import deferred_signals
from armsight.service.client.guide_stream import GuideStream

PERIOD_S = 1 / 30
PATIENCE_S = 5.0
"""A move is given up when the arm has not been seen for this long, so that it does not start again unexpectedly."""


class Driver(Protocol):
    """What `drive` needs of a robot."""

    def encoders(self) -> Mapping[str, float]:
        """Read the joints, if the robot takes set-points. One that takes velocities may give nothing."""

    def obey(self, guidance: Guidance) -> None:
        """Send a command, and return at once. The robot must stop by itself after the command's `valid_for`."""

    def stop(self) -> None:
        """Bring the robot to rest, and keep it there."""


def drive(
    guide: GuideStream, driver: Driver, goal: Goal, report: Callable[[Guidance], None] = lambda guidance: None
) -> Guidance:
    """Move a robot to a goal by the server's own cameras.

    The robot is stopped however this ends: also by an error, Ctrl-C, SIGTERM or a closed terminal.

    Args:
        guide: From `client.servo.guide()`. Keep it from goal to goal.
        driver: The robot.
        goal: Where its tool shall go.
        report: Is called with each command.

    Returns:
        The last command. Its state is `converged`, or else its reason tells what went wrong.

    Raises:
        Refusal: The server refused the goal or the settings, or went away.
    """
    with deferred_signals() as signals:
        try:
            guidance = guide.step(None)  # The robot may have been moved since the last goal.
            last_seen = time.monotonic()
            while not signals:
                began = time.monotonic()
                guidance = guide.step(goal, encoders=driver.encoders())
                report(guidance)
                if guidance.state != "features lost":
                    last_seen = began
                if guidance.has_ended or began - last_seen > PATIENCE_S:
                    break
                driver.obey(guidance)
                time.sleep(max(began + PERIOD_S - time.monotonic(), 0))
        finally:
            driver.stop()
    return guidance
