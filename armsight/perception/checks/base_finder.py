"""Find the arm's base in the frame, to tell whether it still stands where it was taught.

The base is treated as the last link of a chain of three slides and three turns, so that the arm's snakes can fit it.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from armsight.geometry.arm import Arm, Joint, Link
from armsight.geometry.transforms import apply
from armsight.perception.checks.scenery import arm_gain
from armsight.perception.frame.background import Background
from armsight.perception.frame.pyramid import FramePyramid
from armsight.perception.model import CameraModel
from armsight.perception.snakes.appearance import Voxels
from armsight.perception.snakes.fit import SnakeFit
from armsight.perception.snakes.snakes import Snakes
from armsight.perception.snakes.update import Prior
from armsight.values import Array

FEWEST_POINTS = 30
"""A base that shows fewer points is not looked for."""
SEEN = 0.5
"""The share of the usual support at which the base counts as seen. The arm hides a part, and chance gives 0.25."""
CLEARLY_BETTER = 0.15
"""A new place must have this much more of the usual support than the taught one. A poor calibration gives less."""
LEAST_SHIFT_PX = 1.5
"""A smaller shift is within the error of a calibration."""
FINE_REACH_PX = 1
"""A fit on the finest level that moves further may have stopped short, and is repeated from the coarsest."""
SLIDE_STD = 0.03
"""In arm lengths."""
YAW_STD = 0.05
TILT_STD = 0.003
"""In radians, like the yaw. It is small because a base stays on its table."""
_FREEDOMS = 6
_HELD_FAST = Prior(np.zeros(_FREEDOMS), 1e12 * np.eye(_FREEDOMS))


class Slip(NamedTuple):
    """How the base has moved from its taught place."""

    taught_from_base: Array
    shift_px: float
    """How far the base's outline has moved in the working view."""


IN_PLACE = Slip(np.eye(4), 0.0)


class BaseFinder:
    """Fits the base's outline in one camera's frames, starting where it was last found."""

    def __init__(self, arm: Arm, model: CameraModel) -> None:
        self._snakes = _base_snakes(arm, model)
        self._usual_support = float(model.baseline.link_support[0])
        slide_std = SLIDE_STD * arm.length
        std = np.array([slide_std, slide_std, slide_std, TILT_STD, TILT_STD, YAW_STD])
        self._prior = Prior.independent(np.zeros(_FREEDOMS), std)
        self._rendered = self._snakes.render(self._prior.joints) if len(arm.links[0].faces) else None
        self._last = self._prior.joints

    def find(self, frame: FramePyramid, background: Background) -> Slip | None:
        """Return where the base stands, or None if the frame does not show it."""
        if self._rendered is None or len(self._rendered.outline.links) < FEWEST_POINTS:
            return None
        snakes = replace(self._snakes, background=background)
        fit = snakes.settle(frame, self._last, self._prior, (0,), self._rendered)
        if self._relative_support(fit) < SEEN or fit.moved_px > FINE_REACH_PX:
            fit = snakes.settle(frame, self._last, self._prior, (3, 2, 1, 0), self._rendered)
        if self._relative_support(fit) < SEEN:
            return None
        slip = self._slip(fit.joints)
        self._last = self._prior.joints
        if slip.shift_px < LEAST_SHIFT_PX:
            return IN_PLACE
        unmoved = snakes.settle(frame, self._last, _HELD_FAST, (0,), self._rendered)
        if self._relative_support(fit) < self._relative_support(unmoved) + CLEARLY_BETTER:
            return IN_PLACE
        self._last = fit.joints
        return slip

    def relit(self, frame: FramePyramid) -> FramePyramid:
        """Return the frame with the gain that gives the base its taught colours, if it stands at its taught place."""
        if self._rendered is None:
            return frame
        return FramePyramid(frame.levels, frame.gain * arm_gain(frame, self._rendered.rendering))

    def _relative_support(self, fit: SnakeFit) -> float:
        return fit.mean_support / self._usual_support

    def _slip(self, joints: Array) -> Slip:
        assert self._rendered
        taught_from_base = self._snakes.arm.link_poses(joints)[-1]
        points = self._rendered.outline.anchors
        before, after = self._snakes.camera.project_from_base(np.array([points, apply(taught_from_base, points)]))
        return Slip(taught_from_base, float(np.linalg.norm(after - before, axis=1).mean()))


def _base_snakes(arm: Arm, model: CameraModel) -> Snakes:
    """Make snakes for the base alone. The line scorer never saw it, so it is scored as the chain's mean link."""
    body = _free_body(arm)
    bases = np.zeros(len(body.links), int)
    corners, shapes, starts, size = model.appearance.voxels
    appearance = replace(model.appearance, voxels=Voxels(corners[bases], shapes[bases], starts[bases], size))
    mean_biases = model.line_scorer.link_biases[list(arm.chain)].mean(axis=0)
    line_scorer = replace(model.line_scorer, link_biases=np.tile(mean_biases, (len(bases), 1)))
    return Snakes(body, model.rectifier.pinhole, appearance, model.background, line_scorer)


def _free_body(arm: Arm) -> Arm:
    """Mount the arm's base on three slides and three turns, the last of them about the vertical."""
    base = arm.links[0]
    bare = replace(base, vertices=base.vertices[:0], faces=base.faces[:0], face_colours=base.face_colours[:0])
    across = np.linalg.svd(arm.up[None])[2][1:]
    joints: list[Joint] = []
    links: list[Link] = [bare]
    for index, axis in enumerate([*across, arm.up] * 2):
        slides = index < 3
        shape = base if index == _FREEDOMS - 1 else bare
        joints.append(Joint(str(index), slides, -np.inf, np.inf, np.inf))
        links.append(
            replace(
                shape,
                parent=index,
                parent_from_link=np.eye(4),
                axis=axis,
                slides=slides,
                joint=index,
                gain=1.0,
                offset=0.0,
            )
        )
    return replace(arm, joints=tuple(joints), links=tuple(links), tool_link=_FREEDOMS, gripper=None)
