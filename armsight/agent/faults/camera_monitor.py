"""Run the checks that concern one camera."""

from dataclasses import replace

from armsight.agent.faults.camera_check import CameraCheck, Wobble
from armsight.agent.faults.check import CheckInput
from armsight.agent.faults.outage_check import AMONG_OTHERS, FROZEN, OutageCheck
from armsight.agent.faults.registry import FaultRegistry
from armsight.perception.conditions import Conditions


class CameraMonitor:
    """Checks one camera's view and its stream. `name` is empty for a station's only camera."""

    def __init__(self, registry: FaultRegistry, name: str, wobble: Wobble) -> None:
        self.view = CameraCheck(registry, wobble, name)
        self.freeze = OutageCheck(registry, FROZEN, name)
        self._others = [OutageCheck(registry, outage, name) for outage in AMONG_OTHERS if name]

    def observe(self, frame: CheckInput, conditions: Conditions) -> None:
        """Take the next moment, with the conditions of this camera's latest frame."""
        if conditions is not frame.conditions:
            frame = replace(frame, conditions=conditions)
        for check in (self.view, self.freeze, *self._others):
            check.observe(frame)
