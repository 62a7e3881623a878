"""Runs made from simulated truth, with no agent: a covered lens, an encoder fault and an unchecked joint in each."""

from dataclasses import replace

import cv2
import numpy as np

from armsight.agent.run_writer import RunWriter
from armsight.agent.station_info import StationInfo
from armsight.geometry.raster import link_image
from armsight.recordings.footage.video_writer import VideoWriter
from armsight.simulation.pictures import Studio
from armsight.simulation.programme import pick_and_place
from armsight.simulation.spider import demo_camera, spider
from armsight.values import DEFAULT_PREDICATES, Ending, Fault, Interpretation, LinkEstimate, Posture

COVERED = (6.0, 7.0)
FAULT_START, FAULT_RAISED, FAULT_END = 9.0, 9.5, 11.0
OFFSET = 0.2
SIDE = 7


def make_scene(arm=None, size=(320, 240)):
    words = tuple(word for word in DEFAULT_PREDICATES for _ in range(SIDE))
    return StationInfo(arm or spider(), demo_camera(size), DEFAULT_PREDICATES, (SIDE, SIDE), words)


def outlines(scene, joints):
    image, links = link_image(scene.arm, scene.camera, joints), []
    for index, link in enumerate(scene.arm.links):
        found, _ = cv2.findContours((image == index).astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
        if found and len(points := max(found, key=len)[:, 0].astype(float)) > 8:
            points = points[:: len(points) // 60 + 1]
            links.append(LinkEstimate(link.name, tuple(points.mean(axis=0)), 0.9, points))
    return tuple(links)


class Truth:
    def __init__(self, scene, seconds=14.0, fps=10):
        self.scene, self.fps = scene, fps
        self.programme = pick_and_place(1, seconds)
        self.times = np.arange(round(seconds * fps)) / fps
        self.joints = self.programme.joints(self.times)
        self.movements = [m for m in self.programme.labels if m.start < self.times[-1]]
        self.movements[-1] = replace(self.movements[-1], end=self.times[-1])
        name = scene.arm.joint_names[1]
        message = f"The encoder of {name} reads 11.5 degrees more than the camera sees."
        self.fault = Fault(
            1, "encoder", "offset", (name,), FAULT_START, FAULT_RAISED, FAULT_END, OFFSET, "rad", message
        )

    def movement_at(self, time):
        return next(m for m in reversed(self.movements) if m.start <= time)

    def interpretations(self):
        """Each movement is told half a second late, as an agent might."""
        news = [(m.start + 0.5, replace(m, end=None)) for m in self.movements]
        news += [(m.end + 0.5 - 1e-6, m) for m in self.movements]
        news += [(FAULT_RAISED, replace(self.fault, end=None)), (FAULT_END, self.fault)]
        self._untold = sorted(news, key=lambda item: item[0])
        for time, joints in zip(self.times.tolist(), self.joints, strict=True):
            due = [item for when, item in self._untold if when <= time]
            del self._untold[: len(due)]
            told = Interpretation(time, "lost", "The lens is covered.", settled_until=time - 0.5, **self._sorted(due))
            yield told if COVERED[0] <= time < COVERED[1] else self._tracked(told, joints)

    def ending(self):
        return Ending(**self._sorted([item for _, item in self._untold]))

    def film(self, path):
        camera = self.scene.camera
        studio = Studio(self.scene.arm, camera)
        with VideoWriter(path, camera.width, camera.height, self.fps) as video:
            for time, joints in zip(self.times, self.joints, strict=True):
                picture = studio.picture(joints, self.programme.blocks(time))
                video.write(picture // 16 if COVERED[0] <= time < COVERED[1] else picture)
        return path

    def write(self, folder, video):
        with RunWriter(folder, self.scene, video, with_encoders=True, replace=True) as writer:
            for seen in self.interpretations():
                writer.add(seen)
            writer.finish(self.ending())
        return folder

    def _tracked(self, told, joints):
        time, arm = told.time, self.scene.arm
        guess, encoders = self.movement_at(max(0, time - 0.2)), joints.copy()
        encoders[1] += OFFSET * (FAULT_START <= time < FAULT_END)
        along = min(SIDE - 1, int(SIDE * (time - guess.start) / (guess.end - guess.start)))
        deviations = np.where(arm.slides, 0.001, 0.01)
        deviations[6] = 0.15
        return replace(
            told,
            status="tracking",
            reason="",
            posture=Posture(joints, np.diag(deviations**2)),
            links=outlines(self.scene, joints),
            prediction=self.programme.joints(time + 1 / self.fps),
            predicate=guess.predicate,
            confidence=0.9,
            unit=SIDE * DEFAULT_PREDICATES.index(guess.predicate) + along,
            encoders=encoders,
            unchecked=(arm.joint_names[6],),
        )

    @staticmethod
    def _sorted(news):
        faults = tuple(item for item in news if isinstance(item, Fault))
        return {"faults": faults, "movements": tuple(item for item in news if item not in faults)}
