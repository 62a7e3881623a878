"""What speaks against a calibration, and whether leaving out a few recordings or photographs answers it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from armsight.calibration.observations.survey import Survey
from armsight.errors import ArmsightError
from armsight.geometry.camera import Camera
from armsight.values import Array

Cause = Literal["too little motion", "camera moves", "stuck log", "wrong log", "wrong pose"]
MIN_PICTURES = 3


@dataclass(frozen=True, eq=False, kw_only=True)
class Objection:
    """One reason not to trust some or all of the recordings."""

    cause: Cause
    where: str
    """The files that it concerns."""
    reason: str
    remedy: str
    views: Array | None = None
    """The survey's views that it concerns, or None for all."""

    def __str__(self) -> str:
        return f"{self.where}: {self.reason}. {self.remedy}"


class Overlay(NamedTuple):
    """Pictures, with the camera and the postures that put the arm's outline on them, if any were found."""

    images: Array
    camera: Camera | None = None
    joints: Array | None = None


class CalibrationRefused(ArmsightError):
    """No camera can be trusted for these recordings.

    Attributes:
        cause: `too little motion`, `camera moves`, `stuck log`, `wrong log` or `wrong pose`.
        picture: The PNG file that shows the best fit that was found, once it has been written.
    """

    def __init__(self, objection: Objection, overlay: Overlay) -> None:
        super().__init__(str(objection))
        self.objection = objection
        self.overlay = overlay
        self.cause = objection.cause
        self.picture: Path | None = None

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.objection, self.overlay), {**vars(self), "args": self.args}


def unobjected(survey: Survey, objections: list[Objection]) -> Array | None:
    """Mark the views that nothing speaks against. None if they are not at least half of the videos or photographs."""
    kept = np.ones(len(survey.views), bool)
    for objection in objections:
        kept[slice(None) if objection.views is None else objection.views] = False
    parts = np.array([part for part, views in enumerate(survey.parts) for _ in views])
    is_enough = kept.sum() >= MIN_PICTURES and 2 * len(set(parts[kept])) >= len(survey.parts)
    return kept if is_enough else None
