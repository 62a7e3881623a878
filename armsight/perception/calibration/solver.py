"""Tracks and silhouettes propose cameras; the outline chooses among them and, with the tracks, polishes the best."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from armsight.geometry.arm import Arm
from armsight.geometry.camera import Camera
from armsight.geometry.transforms import apply
from armsight.perception.calibration.estimate import ASPECT, FIRST_DELAY, FOCAL, MARGIN, POSE, Equations, Estimate
from armsight.perception.calibration.motion import link_places
from armsight.perception.calibration.outline_fit import Matches, OutlineFit
from armsight.perception.calibration.silhouettes import MAX_PICTURES, SilhouetteFit
from armsight.perception.calibration.survey import Survey
from armsight.perception.calibration.track_fit import TrackFit
from armsight.perception.calibration.uncertainty import deviations
from armsight.values import Array

MIN_TRACKS = 30
TRACK_SCALE_PX, TRACK_WEIGHT = 0.5, 100.0
"""A track's rows are scaled to its RMS error, and it is about as exact as a dozen lines across the outline."""
CONVINCING_SUPPORT = 0.6
STEP_SHARE = 0.008
"""The step at which an outline is judged, as a share of the arm's length in the picture. It allows for backlash."""


class Solver:
    def __init__(self, arm: Arm, survey: Survey, lens: Camera, find_focal: bool) -> None:
        self.arm, self.survey, self.find_focal = arm, survey, find_focal
        self.lens = lens.resized(*survey.images.shape[2:0:-1])
        self.free = POSE + (FOCAL,) * find_focal
        self.timed = tuple(FIRST_DELAY + i for i, one in enumerate(survey.recordings) if not one.footage.is_stills)
        self.joints = survey.views.joints(survey.delays)
        self.outlines = OutlineFit(arm, survey.images, survey.views)
        self.few_outlines = self.outlines.subset(10)

    @cached_property
    def tracks(self) -> TrackFit | None:
        pixels = self.survey.track_pixels
        return TrackFit(self.arm, self.lens, pixels, self.survey.tracks) if len(pixels) >= MIN_TRACKS else None

    def start_at(self, camera_from_base: Array) -> Estimate:
        pivot = link_places(self.arm, self.joints)[:, len(self.arm.chain) // 2 :].mean(axis=(0, 1))
        return Estimate(self.lens.posed(camera_from_base), self.survey.delays, pivot)

    def search(self, guesses: Sequence[Estimate] = ()) -> Estimate:
        """A camera that is right to a few pixels, if there is one."""
        rng, candidates = np.random.default_rng(0), list(guesses)
        if self.tracks is not None:
            best = self.tracks.search(self.survey.delays, self.free, rng)[0]
            candidates.append(self.tracks.refine(best, self.free + self.timed, 2 * TRACK_SCALE_PX, 10))
        tried = [self.settle(candidate) for candidate in candidates]
        for _ in range(2):
            if all(support < CONVINCING_SUPPORT for _, support in tried):
                chosen = _farthest_apart(link_places(self.arm, self.joints), MAX_PICTURES)
                fit = SilhouetteFit(self.arm, self.lens, self.survey.images[chosen], self.joints[chosen])
                tried += [self.settle(found) for found in fit.search(self.survey.delays, self.find_focal, rng)[:4]]
        return max(tried, key=lambda pair: pair[1])[0]

    def settle(self, estimate: Estimate) -> tuple[Estimate, float]:
        """Draw a rough camera onto the outline of a few views, and say how well it then fits."""
        for steps in (2.5, 1.7, 1.2, 1):
            matches = self.few_outlines.match(estimate, steps * self.step_px(estimate))
            for _ in range(3):
                estimate = estimate.stepped(matches.equations(estimate, self.free).solve(self.free, 1e-3))
        return estimate, self.judge(estimate, self.few_outlines).support()

    def polish(self, estimate: Estimate) -> tuple[Estimate, Array]:
        """The best camera near this one, and the standard deviations of a step from it."""
        free = (*self.free, *(ASPECT,) * self.find_focal, *self.timed)
        step_px = self.step_px(estimate)
        for size in (step_px, np.sqrt(step_px)):
            estimate, _ = self._fit(estimate, self.outlines.match(estimate, size), free)
        free = (*free, MARGIN)
        for _ in range(3):
            estimate, equations = self._fit(estimate, matches := self.outlines.match(estimate, 1.0), free)
        stretch = np.log(estimate.camera.fy / estimate.camera.fx)
        if self.find_focal and abs(stretch) < max(2 * deviations(equations, free)[ASPECT], 0.01):
            square = replace(estimate, camera=replace(estimate.camera, fy=estimate.camera.fx))
            free = tuple(index for index in free if index != ASPECT)
            estimate, equations = self._fit(square, matches, free)
        return estimate, deviations(equations, free)

    def fit_delays(self, estimate: Estimate) -> tuple[Estimate, Array]:
        """The same camera with its best delays, and the standard deviations of a step."""
        if not self.timed:
            return estimate, np.zeros(estimate.size)
        if self.tracks is None:
            estimate, equations = self._fit(estimate, self.judge(estimate), self.timed)
        else:  # Unlike the outline, tracks do not mistake a pose that is slightly off for a delay.
            for scale in (4 * TRACK_SCALE_PX, TRACK_SCALE_PX):
                estimate = self.tracks.refine(estimate, self.timed, scale, 8)
            equations = self.tracks.equations(estimate, self.timed, TRACK_SCALE_PX).weighted(TRACK_WEIGHT)
        return estimate, deviations(equations, self.timed)

    def judge(self, estimate: Estimate, outlines: OutlineFit | None = None) -> Matches:
        return (outlines or self.outlines).match(estimate, self.step_px(estimate))

    def step_px(self, estimate: Estimate) -> float:
        camera = estimate.camera
        length_px = self.arm.length * camera.fx / np.linalg.norm(apply(camera.pose, estimate.pivot))
        return max(1.5, STEP_SHARE * min(length_px, max(camera.width, camera.height)))

    def _fit(self, estimate: Estimate, matches: Matches, free: Sequence[int]) -> tuple[Estimate, Equations]:
        for _ in range(3):
            equations = matches.equations(estimate, free)
            if self.tracks is not None:
                weight = TRACK_WEIGHT / matches.step_px**2
                equations = equations.joined(self.tracks.equations(estimate, free, TRACK_SCALE_PX).weighted(weight))
            estimate = estimate.stepped(equations.solve(free))
        return estimate, equations


def _farthest_apart(places: Array, count: int) -> list[int]:
    """The indices of postures, each as unlike those before it as can be."""
    distances = np.linalg.norm(places[:, None] - places, axis=-1).mean(axis=-1)
    chosen = [int(distances.sum(axis=1).argmax())]
    while len(chosen) < min(count, len(places)):
        chosen.append(int(distances[chosen].min(axis=0).argmax()))
    return chosen
