"""Measure the joints in a frame, and settle them on the frames of any number of cameras.

`Snakes.measure` gives what one frame says of the joints. `update` adds such measurements to a prior. `settle` takes
turns at the two, from the coarse levels of the pyramid to the fine.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from armsight.geometry.arm import Arm
from armsight.geometry.camera import Camera
from armsight.perception.frame.background import Background
from armsight.perception.frame.pyramid import FramePyramid
from armsight.perception.frame.quantile import size_quantile
from armsight.perception.snakes import chain_fit
from armsight.perception.snakes.appearance import Appearance
from armsight.perception.snakes.chain_fit import FrameMeasurement, SearchLines
from armsight.perception.snakes.fit import SnakeFit
from armsight.perception.snakes.line_scorer import LineScorer
from armsight.perception.snakes.outline import Outvoted, RenderedOutline, project, trace
from armsight.perception.snakes.profiles import REACH, LinePictures
from armsight.perception.snakes.update import Prior
from armsight.values import Array

REUSE_PX = 2.5
"""A rendering of an earlier frame serves until the arm has moved this far. Rendering is the costliest step."""
REDRAW_PX = 4.0
"""A rendering of this frame serves for this far, and further after a coarse level."""
LEAD_PX = 2.0
"""A slow arm is rendered this far along its way, so that the rendering serves twice as long."""
NEAR_REACH = 1
"""In steps. On a fine level, most lines surely find their point so near, and need not be scored further out."""
_COARSE_LEVEL = 2
_ACTIVE_QUANTILE = 0.9
"""A fit's move is that of its most active tenth, since often only the hand moves."""


@dataclass(frozen=True)
class Snakes:
    """One snake for each link, started on the outline that the link has in one camera's working view."""

    arm: Arm
    camera: Camera
    appearance: Appearance
    background: Background
    line_scorer: LineScorer
    withheld: tuple[int, ...] = ()
    """Links that get no snake, to study what depends on them."""
    outvoted: Outvoted | None = None

    def measure(
        self,
        frame: FramePyramid,
        joints: Array,
        level: int = 0,
        rendered: RenderedOutline | None = None,
        reuse_px: float = REUSE_PX,
    ) -> FrameMeasurement:
        """Measure what a frame says of the joints near a posture. No prior has a part in it.

        Args:
            frame: The frame.
            joints: The posture at whose outline the search lines are laid.
            level: The level of the pyramid. The lines reach twice as far on each.
            rendered: An earlier rendering, which saves making one.
            reuse_px: How far the arm may have moved since for that to serve.
        """
        rendered, pixels, jacobian = self._place(joints, rendered, reuse_px)
        return chain_fit.measure(self.scan(frame, rendered, pixels, jacobian, level))

    def scan(
        self, frame: FramePyramid, rendered: RenderedOutline, pixels: Array, jacobian: Array, level: int
    ) -> SearchLines:
        """Lay a search line for each point of an outline through its row of `pixels`, and score it."""
        lines = LinePictures.of(frame, self.background, rendered, pixels, level)
        reaches = (NEAR_REACH, REACH) if level < _COARSE_LEVEL else (REACH,)
        mixture = self.line_scorer.score(
            lines, rendered.outline.links, self.camera.contains(pixels).nonzero()[0], reaches
        )
        return SearchLines(
            rendered=rendered, pixels=pixels, jacobian=jacobian, level=level, mixture=mixture, outvoted=self.outvoted
        )

    def settle(
        self,
        frame: FramePyramid,
        start: Array,
        prior: Prior,
        levels: Sequence[int],
        rendered: RenderedOutline | None = None,
    ) -> SnakeFit:
        """Run `settle` with this camera alone."""
        return settle([CameraFrame(self, frame, rendered)], start, prior, levels)[0]

    def render(self, joints: Array) -> RenderedOutline:
        """Render the arm in a posture, and lay the snakes' points on it."""
        rendering = self.appearance.render(self.arm, self.camera, joints)
        outline = trace(rendering, len(self.arm.links))
        if self.withheld:
            outline = outline.subset(~np.isin(outline.links, self.withheld))
        return RenderedOutline(rendering, outline, joints)

    def _place(
        self, joints: Array, earlier: RenderedOutline | None, reuse_px: float
    ) -> tuple[RenderedOutline, Array, Array]:
        """Return a rendering that serves for these joints, with its points' pixels and their Jacobian."""
        ahead = joints
        if earlier:
            pixels, jacobian = project(self.arm, self.camera, earlier.outline, joints)
            drift_px = earlier.drift_px(pixels)
            if drift_px <= reuse_px:
                return earlier, pixels, jacobian
            if drift_px < REDRAW_PX:
                ahead = joints + (joints - earlier.joints) * LEAD_PX / drift_px
        rendered = self.render(ahead)
        return rendered, *project(self.arm, self.camera, rendered.outline, joints)


class CameraFrame(NamedTuple):
    """One camera's frame, with the snakes that measure it and their last rendering if there is one."""

    snakes: Snakes
    frame: FramePyramid
    rendered: RenderedOutline | None = None


def settle(frames: Sequence[CameraFrame], start: Array, prior: Prior, levels: Sequence[int]) -> list[SnakeFit]:
    """Fit one posture to frames of one moment, measuring anew on each level in turn.

    Returns:
        A fit for each frame. All have the same joints, whose precision is the prior's plus each fit's information.
    """
    arm = frames[0].snakes.arm
    renderings = [one.rendered for one in frames]
    joints = start
    reuse_px = REUSE_PX
    for level in levels:
        measurements = [
            one.snakes.measure(one.frame, joints, level, rendered, reuse_px)
            for one, rendered in zip(frames, renderings, strict=True)
        ]
        step, measurements = chain_fit.solve(prior, joints, measurements)
        joints = arm.within_limits(joints + step)
        renderings = [measurement.lines.rendered for measurement in measurements]
        reuse_px = REDRAW_PX * 2 ** max(level - 1, 0)
    return [_at_rest(measurement, step, start, joints) for measurement in measurements]


def _at_rest(measurement: FrameMeasurement, last_step: Array, start: Array, joints: Array) -> SnakeFit:
    lines = measurement.lines
    return SnakeFit(
        joints=joints,
        information=measurement.information,
        lines=lines,
        last_step=last_step,
        support=lines.outline_support(last_step),
        moved_px=size_quantile(lines.jacobian @ (joints - start), _ACTIVE_QUANTILE),
    )
