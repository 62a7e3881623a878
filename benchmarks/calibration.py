"""Calibrate each data set in SHARED/data, and compare with its camera.yaml.

    python benchmarks/calibration.py ../shared [--sets NAME...] [--refusals]

It fails if a rendered set, whose pose is truly known, misses 3 mm, 0.3 degrees or 15 ms with its lens given, or if
a refusal is missed or a right pose refused. The real sets' reference poses were themselves fitted to the pictures.
"""

import argparse
import json
import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from armsight.calibration.calibrate import calibrate
from armsight.errors import ArmsightError
from armsight.geometry.arm import Arm
from armsight.geometry.camera import Camera
from armsight.geometry.transforms import apply, invert, rotation_vector, transform
from armsight.geometry.urdf import load_arm
from armsight.recordings.camera_file import read_camera
from armsight.recordings.recording import Recording, load_recordings

DELAY_S = 0.12
COLUMNS = (
    "Set",
    "Given",
    "At the arm, mm",
    "Angle, deg",
    "fx, fy",
    "Stated mm, deg, focal",
    "Residual, px",
    "Delays, ms",
)


def accuracy(name: str, arm: Arm, recordings: list[Recording], true: Camera) -> Iterator[bool]:
    lens = replace(true, camera_from_base=None)
    late = [replace(recording, log=recording.log.shifted(DELAY_S)) for recording in recordings]
    cases = {"lens": (recordings, lens), "nothing": (recordings, None), "pose": (recordings, true)}
    if not recordings[0].footage.is_stills:
        cases[f"lens, log {1000 * DELAY_S:.0f} ms late"] = late, lens
    for given, (used, camera) in cases.items():
        started = time.process_time()
        found = calibrate(arm, used, camera)
        seconds = time.process_time() - started
        joints = found.overlay.joints
        points = np.concatenate([arm.link_poses(joints)[:, arm.chain], arm.tool_pose(joints)[:, None]], 1)
        shifts = apply(found.camera.pose, points[..., :3, 3]) - apply(true.pose, points[..., :3, 3])
        millimetres = 1000 * np.linalg.norm(shifts, axis=-1).mean()
        degrees = np.degrees(np.linalg.norm(rotation_vector(found.camera.pose @ invert(true.pose))))
        focal = f"{found.camera.fx / true.fx - 1:+.1%}, {found.camera.fy / true.fy - 1:+.1%}" * (camera is None)
        stated = ""
        if doubt := found.uncertainty:
            stated = f"{1000 * doubt.position:.1f}, {np.degrees(doubt.angle):.2f}"
            stated += f", {doubt.focal_share:.1%}" * (camera is None)
        delays = ", ".join(f"{1000 * delay:.0f}" for delay in found.delays)
        errors = ("", "") if camera is true else (f"{millimetres:.1f}", f"{degrees:.2f}")
        row(name, given, *errors, focal, stated, f"{found.residual_px:.2f}", delays, f"{seconds:.0f}")
        is_on_time = np.allclose(found.delays, DELAY_S * (used is late), atol=0.015)
        yield not name.startswith("rendered") or camera is None or (millimetres <= 3 and degrees <= 0.3 and is_on_time)


def refusals(name: str, arm: Arm, recordings: list[Recording], true: Camera) -> Iterator[bool]:
    first, lens = recordings[0], replace(true, camera_from_base=None)
    joints = first.log.joints

    def logged(rows: np.ndarray) -> list[Recording]:
        return [replace(first, log=replace(first.log, joints=rows))]

    cases = {
        "log run backwards": (logged(joints[::-1]), lens, "runs backwards"),
        "log frozen": (logged(joints[:1].repeat(len(joints), axis=0)), lens, "stands still"),
        "pose inverted": ([first], true.posed(invert(true.pose)), "is inverted"),
        "pose turned by 4 degrees": ([first], true.posed(transform((0, 0.07, 0)) @ true.pose), "does not fit"),
    }
    for case, (used, camera, expected) in cases.items():
        try:
            said = "ACCEPTED: " + calibrate(arm, used, camera).summary
        except ArmsightError as error:
            said = str(error)
        row(name, case, "refused for that reason" if expected in said else said)
        yield expected in said


def row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--sets", nargs="+", metavar="NAME")
    parser.add_argument("--refusals", action="store_true", help="Spoil each set's log and pose instead.")
    options, results = parser.parse_args(), []
    header = ("Set", "Case", "Outcome") if options.refusals else (*COLUMNS, "CPU, s")
    row(*header)
    row(*["---"] * len(header))
    for name in options.sets or sorted(path.parent.name for path in options.shared.glob("data/*/camera.yaml")):
        folder = options.shared / "data" / name
        about = json.loads((folder / "set.json").read_text())
        arm = load_arm(options.shared / "robots" / about["robot"], about["tool"], about.get("gripper"))
        recordings = load_recordings(sorted(path for path in folder.glob("teach/*") if path.suffix != ".csv"), arm)
        results += (refusals if options.refusals else accuracy)(
            name, arm, recordings, read_camera(folder / "camera.yaml")
        )
    sys.exit(None if all(results) else f"{results.count(False)} of {len(results)} cases missed their mark.")


if __name__ == "__main__":
    main()
