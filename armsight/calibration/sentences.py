"""Tell what calibration found, in plain sentences."""

from collections.abc import Sequence

import numpy as np

from armsight.calibration.observations.clock import Clock
from armsight.calibration.uncertainty import CameraUncertainty
from armsight.geometry.camera import Camera

_STRONG_BARREL = 0.6
"""Of `lens.bent`, in which 1 is a fisheye."""


def say_camera(camera: Camera, uncertainty: CameraUncertainty, barrel: float) -> str:
    """Begin a sentence on how well the pose is known, and on the lens if that was found too."""
    pose = (
        f"Found the camera's pose to within {1000 * uncertainty.position:.1f} mm at the arm and "
        f"{np.degrees(uncertainty.angle):.2f} degrees"
    )
    if not uncertainty.focal_share:
        return pose
    focal = f"{camera.fx:.0f} px"
    if round(camera.fx - camera.fy):
        focal += f" across and {camera.fy:.0f} px down"
    return f"{pose}, and its focal length, {focal}, to within {uncertainty.focal_share:.1%}, with {_distortion(barrel)}"


def say_clocks(clocks: Sequence[Clock]) -> str:
    """Say how late the logs are, and whether their clocks run fast or slow."""
    delays = [round(1000 * clock.delay) for clock in clocks]
    rate = max((clock.rate for clock in clocks), key=abs)
    sentences = [_say_delays(min(delays), max(delays))] if any(delays) else []
    if rate:
        sentences.append(f"The log's clock runs {'fast' if rate > 0 else 'slow'}, by up to {abs(rate):.2%}.")
    return " ".join(sentences) or "The log and the video are in step."


def say_undetermined(joints: Sequence[str], camera_count: int = 1) -> str:
    """Name the joints whose zeros the view leaves open."""
    *others, last = joints
    listed = f"{', '.join(others)} or {last}" if others else last
    views = "This view" if camera_count == 1 else "These views"
    return f"{views} cannot tell the zero of {listed} to within a few degrees."


def _distortion(barrel: float) -> str:
    if barrel > _STRONG_BARREL:
        return "strong barrel distortion"
    if barrel > 0:
        return "barrel distortion"
    return "pincushion distortion" if barrel else "no distortion"


def _say_delays(least_ms: int, most_ms: int) -> str:
    if least_ms < 0 < most_ms:
        return f"The logs are between {-least_ms} ms ahead of their videos and {most_ms} ms behind."
    sizes = " to ".join(str(size) for size in sorted({abs(least_ms), abs(most_ms)}))
    return f"The log is {sizes} ms {'behind' if most_ms > 0 else 'ahead of'} the video."
