"""Find the arm's base in the picture, to tell whether it still stands where it was taught.

The base is treated as the last link of a chain of three slides and three turns, so that the arm's snakes can fit it.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from armsight.geometry.arm import Arm, Joint, Link
from armsight.geometry.transforms import apply
from armsight.perception.checks.scenery import arm_gain
from armsight.perception.frame.background import Background
from armsight.perception.model import PerceptionModel
from armsight.perception.snakes.appearance import Voxels
from armsight.perception.snakes.snakes import FramePyramid, Prior, SnakeFit, Snakes
from armsight.values import Array

FEWEST_POINTS = 30
SEEN = 0.5
"""The share of the usual support at which the base counts as seen. The arm hides a part, and chance gives 0.25."""
CLEARLY_BETTER = 0.15
"""A new place must have this much more of the usual support than the taught one. A poor calibration gives less."""
LEAST_SHIFT_PX = 1.5
SLIDE, YAW, TILT = 0.03, 0.05, 0.003
"""The deviations of a slip: in arm lengths, and in radians about and across the vertical. A base stays on its table."""


class Slip(NamedTuple):
    taught_from_base: Array
    shift_px: float
    """How far the base's outline has moved in the working view."""


IN_PLACE = Slip(np.eye(4), 0.0)


class BaseFinder:
    def __init__(self, model: PerceptionModel) -> None:
        self._body = _free_body(model.arm)
        bases = np.zeros(len(self._body.links), int)
        corners, shapes, starts, size = model.camera_model.appearance.voxels
        appearance = replace(
            model.camera_model.appearance, voxels=Voxels(corners[bases], shapes[bases], starts[bases], size)
        )
        biases = model.camera_model.line_scorer.link_biases
        line_scorer = replace(
            model.camera_model.line_scorer, link_biases=biases[list(model.arm.chain)].mean(axis=0) + 0 * biases[bases]
        )
        self._snakes = Snakes(
            self._body, model.camera_model.rectifier.pinhole, appearance, model.camera_model.background, line_scorer
        )
        self._usual = float(model.camera_model.baseline.link_support[0])
        self._prior = Prior(np.zeros(6), np.diag(np.array([*[SLIDE * model.arm.length] * 3, TILT, TILT, YAW]) ** -2))
        self._rendered = self._snakes.draw(self._prior.joints) if len(model.arm.links[0].faces) else None
        self._last = self._prior.joints

    def find(self, picture: FramePyramid, background: Background) -> Slip | None:
        """Where the base stands, or None if the picture does not show it."""
        if self._rendered is None or len(self._rendered.outline.links) < FEWEST_POINTS:
            return None
        snakes = replace(self._snakes, background=background)
        fit = snakes.settle(picture, self._last, self._prior, (0,), self._rendered)
        if self._standing(fit) < SEEN or fit.moved_px > 1:
            fit = snakes.settle(picture, self._last, self._prior, (3, 2, 1, 0), self._rendered)
        if self._standing(fit) < SEEN:
            return None
        slip = self._slip(fit.joints)
        self._last = self._prior.joints
        if slip.shift_px < LEAST_SHIFT_PX:
            return IN_PLACE
        unmoved = snakes.settle(picture, self._last, Prior(self._last, 1e12 * np.eye(6)), (0,), self._rendered)
        if self._standing(fit) < self._standing(unmoved) + CLEARLY_BETTER:
            return IN_PLACE
        self._last = fit.joints
        return slip

    def relit(self, picture: FramePyramid) -> FramePyramid:
        """The picture with the gain that the base calls for, if it stands at its taught place."""
        if self._rendered is None:
            return picture
        return FramePyramid(picture.levels, picture.gain * arm_gain(picture, self._rendered.rendering))

    def _standing(self, fit: SnakeFit) -> float:
        return fit.mean_support / self._usual

    def _slip(self, joints: Array) -> Slip:
        assert self._rendered
        taught_from_base = self._body.link_poses(joints)[-1]
        points = self._rendered.outline.anchors
        before, after = self._snakes.camera.project_from_base(np.array([points, apply(taught_from_base, points)]))
        return Slip(taught_from_base, float(np.linalg.norm(after - before, axis=1).mean()))


def _free_body(arm: Arm) -> Arm:
    """The arm's base on three slides and three turns, the last of them about the vertical."""
    base = arm.links[0]
    bare = replace(base, vertices=base.vertices[:0], faces=base.faces[:0], face_colours=base.face_colours[:0])
    across = np.linalg.svd(arm.up[None])[2][1:]
    joints: list[Joint] = []
    links: list[Link] = [bare]
    for index, axis in enumerate([*across, arm.up] * 2):
        slides = index < 3
        shape = base if index == 5 else bare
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
    return replace(arm, joints=tuple(joints), links=tuple(links), tool_link=6, gripper=None)
