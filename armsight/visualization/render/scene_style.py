"""The colours of the 3D reconstruction, whichever renderer draws it, and what they tell of each link."""

from enum import Enum

import numpy as np

from armsight.geometry.arm import Arm
from armsight.values import Array, Forecast
from armsight.visualization.feeds.feed import Moment
from armsight.visualization.palette import RGB

BACKDROP: RGB = (27, 31, 39)
FLOOR: RGB = (54, 61, 74)
FRUSTUM: RGB = (150, 160, 178)
SIGHT_LINE: RGB = (48, 55, 68)
GHOSTS: dict[str, RGB] = {"prediction": (96, 232, 220), "forecast": (255, 150, 205), "encoders": (176, 144, 255)}
"""A ghost is a translucent second arm, in the posture that this field of an `Interpretation` has."""
GHOST_OPACITY = 0.4
GOAL: RGB = (120, 255, 140)
GOAL_SEGMENTS = 40
_CROSS_SHARE = 0.025
"""Half the size of the cross on a goal, in lengths of the arm."""

# A link is drawn as uncertain if its estimate is less confident than this, or its joint's deviation is larger.
SURE_CONFIDENCE = 0.4
SURE_RADIANS = np.radians(5)
SURE_METRES = 0.005


class LinkStyle(Enum):
    """How a link is drawn: in a colour, or None for its mesh's own, and with an opacity."""

    SEEN = (None, 1.0)
    UNCERTAIN = ((190, 160, 110), 0.8)
    HIDDEN = ((120, 140, 180), 0.35)
    FAULT = ((240, 70, 80), 1.0)

    def __init__(self, colour: RGB | None, opacity: float) -> None:
        self.colour = colour
        self.opacity = opacity


def link_styles(arm: Arm, moment: Moment) -> list[LinkStyle]:
    """Choose each link's style, by how well it is seen and whether its joint's encoder is faulty."""
    posture = moment.seen.posture
    if posture is None:
        return [LinkStyle.HIDDEN] * len(arm.links)
    confidences = {link.link: link.confidence for link in sorted(moment.seen.links, key=lambda link: link.confidence)}
    sure = posture.deviations <= np.where(arm.slides, SURE_METRES, SURE_RADIANS)
    faulty = {name for fault in moment.faults if fault.kind == "encoder" for name in fault.joints}
    styles = [LinkStyle.SEEN]  # The base stands where it was taught, in view or not.
    for link in arm.links[1:]:
        if arm.joint_names[link.joint] in faulty:
            styles.append(LinkStyle.FAULT)
        elif link.name not in confidences:
            styles.append(LinkStyle.HIDDEN)
        elif sure[link.joint] and confidences[link.name] >= SURE_CONFIDENCE:
            styles.append(LinkStyle.SEEN)
        else:
            styles.append(LinkStyle.UNCERTAIN)
    return styles


def ghost_joints(moment: Moment, ghost: str) -> Array | None:
    """Return the posture of one of the `GHOSTS`, or None if it has none. Joints that it lacks follow the estimate."""
    joints = getattr(moment.seen, ghost)
    if joints is None:
        return None
    if isinstance(joints, Forecast):
        joints = joints.posture.joints
    if moment.joints is not None:
        joints = np.where(np.isnan(joints), moment.joints, joints)
    return joints if np.isfinite(joints).all() else None


def goal_segments(arm: Arm, moment: Moment) -> Array:
    """Return a cross on a guide's goal and the tool's way to it, as at most `GOAL_SEGMENTS` lines, shaped (n, 2, 3)."""
    guidance = moment.guidance
    if guidance is None or guidance.goal is None:
        return np.zeros((0, 2, 3))
    reach = _CROSS_SHARE * arm.length * np.eye(3)
    cross = np.stack([guidance.goal - reach, guidance.goal + reach], axis=1)
    return np.concatenate([cross, np.stack([guidance.path[:-1], guidance.path[1:]], axis=1)])[:GOAL_SEGMENTS]


def brightened(face_colours: Array) -> Array:
    """Return a mesh's colours with black raised to grey, so that it shows against the backdrop."""
    return (72 + face_colours[:, :3] * (176 / 255)).astype(np.uint8)
