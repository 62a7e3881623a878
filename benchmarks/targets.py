"""Finding a target, by SIFT and by ORB: real photographs, a real print pasted into them, and a real RGB-D frame."""

import argparse
import time
from pathlib import Path

import cv2
import numpy as np

from armsight.geometry.camera import Camera
from armsight.geometry.transforms import apply, transform
from armsight.recordings.camera_file import read_camera
from armsight.recordings.footage.pictures import read_picture
from armsight.servo.targets.depth import register
from armsight.servo.targets.finder import Sighting, TargetFinder
from armsight.servo.targets.keypoints import DETECTORS
from armsight.servo.targets.outline import UNIT_SQUARE
from armsight.workflows.servo.locate import read_depth

PUBLISHED_CORNERS = np.array([[119, 161], [285, 175], [268, 299], [89, 273]])
WRONG_PX = 5
CAMERA = Camera(640, 480, 600, 600, 319.5, 239.5)
CONDITIONS = {
    "plain: 200 px wide, tilted 20 degrees": {},
    "60 px wide": {"width": 60},
    "40 px wide": {"width": 40},
    "tilted 55 degrees": {"tilt": 55},
    "tilted 70 degrees": {"tilt": 70},
    "blurred by 2.5 px": {"blur": 2.5},
    "a sixth of the light": {"light": 1 / 6},
    "40% hidden": {"hidden": 0.4},
    "75% hidden": {"hidden": 0.75},
    "mirrored": {"mirrored": True},
}


def pasted(face, photograph, random, width=200, tilt=20, blur=0.7, light=1.0, hidden=0.0, mirrored=False):
    """The face at a random turn in a photograph, with sensor noise, and its true corners."""
    axis, size = random.uniform(0, 2 * np.pi), np.array(face.shape[1::-1])
    pose = transform(np.radians(tilt) * np.array([np.cos(axis), np.sin(axis), 0]), (0, 0, CAMERA.fx / width))
    points = np.column_stack([(UNIT_SQUARE - 0.5) * size / size[0], np.zeros(4)])
    corners = CAMERA.project(apply(pose @ transform((0, 0, random.uniform(0, 7))), points)) + random.uniform(-80, 80, 2)
    face = face[:, ::-1].copy() if mirrored else face.copy()
    face[:, : round(hidden * size[0])] = cv2.resize(photograph, size)[:, : round(hidden * size[0])]
    fine = cv2.resize(photograph, (4 * CAMERA.width, 4 * CAMERA.height))
    warp = cv2.getPerspectiveTransform(np.float32(UNIT_SQUARE * size - 0.5), np.float32(4 * corners + 1.5))
    cv2.warpPerspective(face, warp, fine.shape[1::-1], fine, borderMode=cv2.BORDER_TRANSPARENT)
    sharp = cv2.resize(fine, (CAMERA.width, CAMERA.height), interpolation=cv2.INTER_AREA)
    picture = light * cv2.GaussianBlur(sharp, (0, 0), blur) + random.normal(0, 3, sharp.shape)
    return picture.clip(0, 255).astype(np.uint8), corners


def miss(answer, corners):
    return np.linalg.norm(answer.corners_px - corners, axis=1).max() if isinstance(answer, Sighting) else np.nan


def photographs(finders, scene, others):
    for name, finder in finders.items():
        began = time.perf_counter()
        seen = finder.find(scene)
        searched = time.perf_counter()
        finder.find(scene, last=seen)
        timing = (
            f"{1000 * (searched - began):.0f} ms to search, {1000 * (time.perf_counter() - searched):.1f} to follow"
        )
        false = sum(isinstance(finder.find(other), Sighting) for other in others)
        print(f"{name}: worst corner {miss(seen, PUBLISHED_CORNERS):.1f} px from the published ones; {timing}")
        print(f"{name}: found in {false} of {len(others)} photographs without it")


def sweep(finders, face, others, count):
    print("| Condition | " + " | ".join(f"{name}: found | wrong | median px" for name in finders) + " |")
    for index, (condition, settings) in enumerate(CONDITIONS.items()):
        random = np.random.default_rng(index)
        cases = [pasted(face, others[number % len(others)], random, **settings) for number in range(count)]
        cells = []
        for finder in finders.values():
            misses = np.array([miss(finder.find(picture), corners) for picture, corners in cases])
            found = misses[np.isfinite(misses)]
            cells += [f"{len(found)}", f"{(found > WRONG_PX).sum()}", f"{np.median(found):.2f}" if len(found) else "-"]
        print(f"| {condition} | " + " | ".join(cells) + " |", flush=True)


def registration(folder):
    """The orange bottle stands before all around it: how well does near depth overlap orange?"""
    picture, depth = read_picture(*folder.glob("color*.png")), read_depth(*folder.glob("depth*.png"))
    camera, depth_camera = read_camera(folder / "color_camera.yaml"), read_camera(folder / "depth_camera.yaml")
    around = np.s_[110:330, 380:560]
    orange = cv2.inRange(cv2.cvtColor(picture, cv2.COLOR_RGB2HSV), (4, 190, 60), (22, 255, 255))[around]
    bottle = cv2.fillConvexPoly(np.zeros_like(orange), cv2.convexHull(cv2.findNonZero(_opened(orange))), 1) > 0
    for name, posed in (("registered", depth_camera), ("pose ignored", depth_camera.posed(camera.pose))):
        near = register(depth, posed, camera)[around] < 0.47
        print(f"depth, {name}: overlap over union with the bottle {(near & bottle).sum() / (near | bottle).sum():.2f}")


def _opened(mask):
    return cv2.morphologyEx(mask, cv2.MORPH_OPEN, np.ones((9, 9), np.uint8))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path, help="the folder with targets/ and data/")
    parser.add_argument("--count", type=int, default=20, help="pictures for each condition")
    options = parser.parse_args()
    box = options.shared / "targets" / "opencv_box"
    face = read_picture(box / "box.png")
    finders = {name: TargetFinder(face, name) for name in DETECTORS}
    others = [read_picture(path) for path in sorted((options.shared / "data").rglob("*.jpg"))]
    photographs(finders, read_picture(box / "box_in_scene.png"), others)
    registration(options.shared / "targets" / "dlr_m3t_rgbd")
    sweep(finders, face, others, options.count)


if __name__ == "__main__":
    main()
