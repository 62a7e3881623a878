"""A camera that has moved: a little, which is followed, or too far."""

from armsight.agent.faults.ledger import Finding, Ledger
from armsight.values import Fault

LASTING_S = 1.0
CLEAR_SHIFT_PX = 4.0
"""Beyond the wobble that was seen in teaching."""


class CameraCheck:
    def __init__(self, ledger: Ledger, wobble_px: float) -> None:
        self._ledger, self._limit_px = ledger, max(2 * wobble_px, wobble_px + CLEAR_SHIFT_PX)
        self._back_px = (wobble_px + self._limit_px) / 2
        self._fault: Fault | None = None
        self._state, self._since, self._shift_px = "", 0.0, 0.0

    @property
    def has_moved(self) -> bool:
        return bool(self._state)

    def observe(self, time: float, shift_px: float, is_knocked: bool) -> None:
        is_shifted = shift_px > (self._back_px if self._fault else self._limit_px)
        state = "knocked" if is_knocked else "shifted" if is_shifted else ""
        if state != self._state and (self._fault or not self._state):
            self._since = time
        self._state = state
        if state != (self._fault.nature if self._fault else ""):
            if time - self._since < LASTING_S:
                return
            self.finish(self._since)
            if state:
                self._fault = self._ledger.open("camera", _finding(state, shift_px), self._since, time)
        self._shift_px = max(self._shift_px, shift_px) if self._fault else 0.0

    def finish(self, time: float) -> None:
        if self._fault:
            self._ledger.close(self._fault, _finding(self._fault.nature, self._shift_px), time)
        self._fault, self._shift_px = None, 0.0


def _finding(nature: str, shift_px: float) -> Finding:
    advice = (
        "too far to follow, so no posture is reported. Put it back, or recalibrate with `armsight calibrate --station`"
        if nature == "knocked"
        else "which is being followed. Postures may be a little less exact until it is put back or calibrated again"
    )
    return Finding(nature, (), shift_px, "px", f"The camera has moved by {shift_px:.0f} px, {advice}.")
