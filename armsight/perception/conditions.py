"""What the tracker can tell of the camera, the arm's base and the stream, apart from the posture."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Conditions:
    """The conditions under which one frame was seen. Pixels are the camera's own."""

    camera_shift_px: float = 0.0
    """How far a turn of the camera has moved the background from where it was taught."""
    is_knocked: bool = False
    """Whether the picture has shifted or zoomed too far to be followed."""
    zoom: float = 1.0
    """The picture's size over its taught size. It is exactly 1 unless the background clearly shows otherwise."""
    base_shift_px: float = 0.0
    """How far the arm's base lies from its taught place in the background. It is 0 unless it has clearly moved."""
    is_frozen: bool = False
    """Whether the stream has surely frozen, so that the arm is lost."""
    is_still: bool = False
    """Whether the picture has stopped changing at the arm, noise included, so that the stream may be frozen."""
    is_repeat: bool = False
    """Whether the frame repeats the one before it while the arm moves, so that its posture is of an earlier moment."""
    misfit: float = 0.0
    """How badly the model fits the picture, from 0 (as well as in teaching) to 1. The covariance allows for it."""
    is_covered: bool = False
    """Whether the picture is dark, or does not show the taught scene."""
    is_silent: bool = False
    """Whether this camera's next frame is overdue, while other cameras' frames come."""
    disagrees: bool = False
    """Whether this camera keeps seeing another posture than the others."""
    is_used: bool = True
    """Whether this camera has a part in the posture of several."""
