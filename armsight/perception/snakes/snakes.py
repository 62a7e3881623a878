"""One snake a link, started on the links' outlines and settled coarse to fine."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from armsight.geometry import kinematics
from armsight.geometry.arm import Arm
from armsight.geometry.camera import Camera
from armsight.perception.frame.background import Background, Pyramid
from armsight.perception.snakes import chain_fit
from armsight.perception.snakes.appearance import Appearance, Rendering
from armsight.perception.snakes.line_scorer import LineScorer
from armsight.perception.snakes.outline import Outline, trace
from armsight.perception.snakes.profiles import SPAN, TAPS, Profiles, sample
from armsight.values import Array

REUSE_PX, REDRAW_PX = 2.5, 4.0
LEAD_PX = 2.0
"""A slow arm is drawn this far along its way, so that the rendered serves twice as long."""
SLACK_PX = 0.4


class FramePyramid(NamedTuple):
    """A stabilised frame of the working view, in scale space, with the gain that restores the taught light."""

    levels: Pyramid
    gain: Array


class Prior(NamedTuple):
    joints: Array
    precision: Array

    def with_(self, other: "Prior") -> "Prior":
        precision = self.precision + other.precision
        return Prior(
            np.linalg.solve(precision, self.precision @ self.joints + other.precision @ other.joints), precision
        )


class RenderedOutline(NamedTuple):
    rendering: Rendering
    outline: Outline
    joints: Array

    def drift_px(self, pixels: Array) -> float:
        """How far its points have moved since; an empty rendered is always out of date."""
        moves = pixels - self.rendering.surface.corner - self.outline.pixels
        return _most(moves, 0.98) if len(moves) else np.inf


@dataclass(frozen=True)
class SnakeFit:
    joints: Array
    information: Array
    """What the picture alone says of the joints."""
    rendered: RenderedOutline
    pixels: Array
    """Where the snakes' points came to rest."""
    support: Array
    moved_px: float
    """How far the outline moved from the start, at its most active part."""
    jacobian: Array
    """How far each point moves along its normal for a unit of each joint, in pixels."""

    @property
    def outline(self) -> Outline:
        return self.rendered.outline

    @property
    def mean_support(self) -> float:
        return float(self.support.mean()) if len(self.support) else 0.0

    def link_support(self, link_count: int) -> tuple[Array, Array]:
        """For each link, the mean support of its points and their number."""
        counts = np.bincount(self.outline.links, minlength=link_count)
        return np.bincount(self.outline.links, self.support, link_count) / counts.clip(1), counts


@dataclass(frozen=True)
class Snakes:
    arm: Arm
    camera: Camera
    appearance: Appearance
    background: Background
    line_scorer: LineScorer
    withheld: tuple[int, ...] = ()
    """Links whose evidence is thrown away, to study what depends on them."""

    def settle(
        self,
        picture: FramePyramid,
        start: Array,
        prior: Prior,
        levels: Sequence[int],
        rendered: RenderedOutline | None = None,
    ) -> SnakeFit:
        """An earlier `rendered` serves for as long as the arm stays near it."""
        joints, redraw_px = start, REUSE_PX
        for level in levels:
            if rendered:
                pixels, jacobian = project(self.arm, self.camera, rendered.outline, joints)
            drift = rendered.drift_px(pixels) if rendered else np.inf
            if not rendered or drift > redraw_px:
                lead = (joints - rendered.joints) * LEAD_PX / drift if rendered and drift < REDRAW_PX else 0
                rendered = self.draw(joints + lead)
                pixels, jacobian = project(self.arm, self.camera, rendered.outline, joints)
            profiles = read_profiles(picture, self.background, rendered.rendering, rendered.outline, pixels, level)
            mixture = self.line_scorer.score(profiles, rendered.outline.links)
            mixture.shares[~self.camera.contains(pixels)] = 0
            slack, pull = np.hypot(SLACK_PX / 2**level, 0.1 * bool(level)), prior.joints - joints
            solution = chain_fit.solve(mixture, jacobian / 2**level, rendered.outline, slack, prior.precision, pull)
            joints = np.clip(joints + solution.step, self.arm.lower, self.arm.upper)
            redraw_px = REDRAW_PX * 2 ** max(level - 1, 0)
        assert rendered
        rest = pixels + rendered.outline.normals * solution.offsets[:, None] * 2**level
        moved_px = _most(jacobian @ (joints - start))
        return SnakeFit(joints, solution.information, rendered, rest, solution.support, moved_px, jacobian)

    def draw(self, joints: Array) -> RenderedOutline:
        rendering = self.appearance.render(self.arm, self.camera, joints)
        outline = trace(rendering, len(self.arm.links))
        if self.withheld:
            outline = Outline(*(field[~np.isin(outline.links, self.withheld)] for field in outline))
        return RenderedOutline(rendering, outline, joints)


def project(arm: Arm, camera: Camera, outline: Outline, joints: Array) -> tuple[Array, Array]:
    """The outline's pixels in a posture, and how far each moves along its normal for a unit of each joint."""
    poses = camera.pose @ arm.link_poses(joints)
    points = kinematics.place(poses, outline.links, outline.anchors)
    focal, inverse_depth = np.array([camera.fx, camera.fy]), 1 / points[:, 2:].clip(0.01)
    plane, slopes = points[:, :2] * inverse_depth, np.empty_like(points)
    slopes[:, :2] = outline.normals * focal * inverse_depth
    slopes[:, 2] = -slopes[:, 0] * plane[:, 0] - slopes[:, 1] * plane[:, 1]
    jacobian = np.einsum("ni,nij->nj", slopes, arm.point_jacobians(poses, outline.links, points))
    return plane * focal + (camera.cx, camera.cy), jacobian


def read_profiles(
    picture: FramePyramid, background: Background, rendering: Rendering, outline: Outline, pixels: Array, level: int
) -> Profiles:
    return Profiles(
        sample(picture.levels[level], pixels, outline.normals, level, SPAN) * picture.gain.astype(np.float32),
        sample(background.levels[level], pixels, outline.normals, level, SPAN),
        sample(rendering.levels[level], outline.pixels, outline.normals, level, TAPS),
        np.full(len(pixels), level),
    )


def _most(moves: Array, share: float = 0.9) -> float:
    """The size that this share of the moves stay under."""
    rank = int(share * moves.size)
    return float(np.partition(np.abs(moves), rank, axis=None)[rank]) if moves.size else 0.0
