"""Find a view that is no longer the taught one: the camera has turned, its lens has zoomed, or the base has moved."""

from typing import NamedTuple

from armsight.agent.faults.check import Check, CheckInput
from armsight.agent.faults.registry import FaultEntry, FaultRegistry, Finding
from armsight.perception.conditions import Conditions

LASTING_S = 1.0
"""A change that passes sooner is a jolt, and no fault."""
CLEAR_SHIFT_PX = 4.0
"""A shift must exceed the wobble that was seen in teaching by this much, and twice over."""
CLEAR_ZOOM = 0.01
"""A lens that focuses by itself changes the picture's size by about half of this."""
RECALIBRATE = "recalibrate with `armsight calibrate --station`"


class Wobble(NamedTuple):
    """How far a camera moved in teaching."""

    shift_px: float
    zoom: float = 0.0
    """The growth of the picture that would move its corners as far."""


class CameraCheck(Check):
    """Raises one fault at a time, for the gravest change of the view."""

    def __init__(self, registry: FaultRegistry, wobble: Wobble, camera: str) -> None:
        self._camera = camera
        self._registry = registry
        self._limit_px = max(2 * wobble.shift_px, wobble.shift_px + CLEAR_SHIFT_PX)
        self._limit_zoom = max(CLEAR_ZOOM, wobble.zoom)
        self._back_px = (wobble.shift_px + self._limit_px) / 2
        self._entry: FaultEntry | None = None
        self._nature = ""
        self._since = 0.0

    @property
    def has_moved(self) -> bool:
        """Whether the last frame showed a change, even one that has not lasted yet."""
        return bool(self._nature)

    def observe(self, frame: CheckInput) -> None:
        """Follow the view's change, and raise or end the fault once that has lasted."""
        nature, size = self._change(frame.conditions)
        if nature != self._nature and (self._entry or not self._nature):
            self._since = frame.time
        self._nature = nature
        if self._entry and self._entry.finding.nature == nature:
            self._entry.finding = _finding(self._camera, nature, max(self._entry.finding.size, size, key=abs))
        elif frame.time - self._since >= LASTING_S:
            self._registry.close(self._entry, self._since)
            self._entry = None
            if nature:
                finding = _finding(self._camera, nature, size)
                self._entry = self._registry.open(finding, self._since, frame.time, is_firm=True)

    def _change(self, conditions: Conditions) -> tuple[str, float]:
        """The nature and size of the change, if there is one. It takes less to keep a fault than to raise it."""
        growth = conditions.zoom - 1
        is_zoomed = abs(growth) > (self._limit_zoom / 2 if self._entry else self._limit_zoom)
        is_shifted = conditions.camera_shift_px > (self._back_px if self._entry else self._limit_px)
        if conditions.is_knocked and (is_shifted or not is_zoomed):
            return "knocked", conditions.camera_shift_px
        if is_zoomed:
            return "zoomed", 100 * growth
        if conditions.base_shift_px > 0:
            return "base", conditions.base_shift_px
        return "shifted" if is_shifted else "", conditions.camera_shift_px


def consequence(camera: str) -> str:
    """Say what follows from a camera's being of no use. A station's only camera has no name."""
    return "it is left out" if camera else "no posture is reported"


def camera_finding(camera: str, nature: str, size: float, unit: str, message: str) -> Finding:
    """Make a finding on a camera, whose message begins with its name if it has one."""
    return Finding("camera", nature, (), size, unit, f"{camera}: {message}" if camera else message, camera)


def _finding(camera: str, nature: str, size: float) -> Finding:
    message = {
        "shifted": f"The camera has moved by {size:.0f} px, which is being followed. Postures may be a little less "
        "exact until it is put back or calibrated again.",
        "knocked": f"The camera has moved by {size:.0f} px, too far to follow, so {consequence(camera)}. "
        f"Put it back, or {RECALIBRATE}.",
        "zoomed": f"The picture has {'grown' if size > 0 else 'shrunk'} by {abs(size):.1f}%: the lens was zoomed or "
        f"refocused, or the camera was moved along its axis. Put it back, or {RECALIBRATE}.",
        "base": f"The arm's base has moved by {size:.0f} px against the background: it has slipped, or the camera "
        f"was moved without turning. Put it back, or {RECALIBRATE}.",
    }[nature]
    return camera_finding(camera, nature, size, "%" if nature == "zoomed" else "px", message)
