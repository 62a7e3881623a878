"""Give a station a new camera pose without teaching it again."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from armsight.agent.station import Station
from armsight.geometry.camera import Camera
from armsight.perception.learning.backdrop import learn_background, steadied
from armsight.perception.learning.samples import Sample
from armsight.recordings.camera_file import write_camera
from armsight.values import Array

CAMERA = "camera.yaml"


def renew(folder: Path, camera: Camera, samples: Iterable[tuple[Array, Array]]) -> None:
    """`samples` are frames from the new pose with their joints. The background is learned anew; the rest holds."""
    station = Station.open(folder)
    view = replace(station.senses.view, camera=camera)
    frames = [Sample(view.rectify(image), joints, 0) for image, joints in samples]
    rough = learn_background(station.arm, view.pinhole, frames)
    background = learn_background(station.arm, view.pinhole, steadied(rough, frames))
    # The arm's colours were learned in the taught light, so the background must be kept in that light too.
    taught, now = (np.median(image, axis=(0, 1)) + 2 for image in (station.senses.background.image, background.image))
    background = replace(background, image=cv2.transform(background.image, np.diag(taught / now)))
    replace(station, senses=replace(station.senses, view=view, background=background)).save(folder)
    write_camera(folder / CAMERA, camera)
