"""Where tracking breaks: each hardship at rising strength, put into a recording whose joint log is true."""

import argparse
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from trial import load, logged_frames, trial

from armsight.recordings.footage import open_footage
from armsight.simulation.pictures import Studio


def noisy(image, rng):
    """A darker picture keeps its sensor's noise."""
    return (image + 2 * rng.standard_normal(image.shape, np.float32)).clip(0, 255).astype(np.uint8)


def dimmed(station, frames, gain):
    rng = np.random.default_rng(0)
    return ((t, noisy(image * np.float32([1, 0.85, 0.7]) * gain, rng), joints) for t, image, joints in frames)


def lit_unevenly(station, frames, ratio):
    ramp = np.geomspace(1, 1 / ratio, station.camera.width, dtype=np.float32)[:, None]
    return ((time, (image * ramp).astype(np.uint8), joints) for time, image, joints in frames)


def behind_a_post(station, frames, share):
    width, duration = station.camera.width, frames[-1][0]
    for time, image, joints in frames:
        middle, half = int(width * (0.2 + 0.6 * time / duration)), int(width * share / 2)
        yield time, cv2.rectangle(image.copy(), (middle - half, 0), (middle + half, 10**4), (60, 50, 90), -1), joints


def holding(station, frames, share):
    camera, arm = station.camera, station.arm
    for time, image, joints in frames:
        tool = (camera.pose @ arm.tool_pose(joints))[:3, 3]
        centre, radius = camera.project(tool).astype(int), int(camera.fx * share * arm.length / 2 / tool[2])
        yield time, cv2.circle(image.copy(), centre, radius, (150, 110, 60), -1), joints


def dropped(station, frames, share):
    kept = np.random.default_rng(0).random(len(frames)) >= share
    return (frame for frame, keep in zip(frames, kept, strict=True) if keep)


def hurried(station, frames, factor):
    return ((time / factor, image, joints) for time, image, joints in frames[::factor])


def knocked(station, frames, share):
    move, size = np.float32([[1, 0, share * station.camera.width], [0, 1, 0]]), frames[0][1].shape[1::-1]
    return (
        (t, cv2.warpAffine(image, move, size, borderMode=cv2.BORDER_REPLICATE), joints) for t, image, joints in frames
    )


HARDSHIPS = {
    "Dim, warm light: gain": (dimmed, (0.5, 0.25, 0.15, 0.08)),
    "Uneven light: left over right": (lit_unevenly, (2, 4, 8)),
    "A post crosses: share of the width": (behind_a_post, (0.05, 0.1, 0.2, 0.35)),
    "A ball hides the hand: share of the arm's length": (holding, (0.05, 0.1, 0.2)),
    "Dropped frames: share": (dropped, (0.5, 0.8, 0.95)),
    "Faster moves, without blur: factor": (hurried, (2, 4, 8, 16)),
    "Picture shifted: share of the width": (knocked, (0.01, 0.019, 0.05)),
}


def far_postures(station, spread, count=40):
    """Simulated photographs, each joint drawn about its taught mean. Only for a station of the demo's room."""
    arm, rng = station.arm, np.random.default_rng(0)
    studio, time = Studio(arm, station.camera), 0
    while time < count:
        away = rng.normal(0, np.radians(spread), len(arm.joints)) * ~arm.slides
        joints = np.clip(station.perception.posture_prior.mean + away, arm.lower, arm.upper)
        tool = arm.tool_pose(joints)[:3, 3]
        if arm.vertices(joints)[:, 2].min() > -0.01 and station.camera.contains(station.camera.project_from_base(tool)):
            yield 2.0 * (time := time + 1), studio.picture(joints), joints


def look_alikes(arm):
    """The same design at other sizes, and in other colours."""
    for scale in (0.8, 0.9, 1.1):
        grow = np.diag([scale] * 3 + [1])
        links = [replace(link, vertices=scale * link.vertices) for link in arm.links]
        links = [replace(link, parent_from_link=grow @ link.parent_from_link @ np.linalg.inv(grow)) for link in links]
        yield f"{scale} times the size", replace(arm, links=tuple(links))
    yield (
        "other colours",
        replace(arm, links=tuple(replace(link, face_colours=255 - link.face_colours) for link in arm.links)),
    )


def row(name, outcome):
    figures = outcome.tracked_pct, outcome.error_mm, outcome.wrong_pct
    print(f"| {name} |", " | ".join(f"{figure:.1f}".replace("nan", "") for figure in figures), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("station", type=Path)
    parser.add_argument("video", type=Path, help="with its true joint log beside it")
    parser.add_argument("--seconds", type=float, default=12)
    parser.add_argument("--foreign", type=Path, nargs="*", default=[], help="videos of other cells")
    parser.add_argument("--only", choices=["coverage", "far"], help="far: far postures and look-alikes, on the demo")
    args = parser.parse_args()
    station, recording = load(args.station, args.video)
    if args.only == "coverage":
        covered = trial(station, logged_frames(recording)).covered_pct
        print(f"Within two deviations: {covered.mean():.1f}% of all, by joint {covered.round()}")
        return
    print("| Hardship | Tracked, % | Error, mm | Tracked but wrong, % |\n|---|---|---|---|")
    if args.only == "far":
        for spread in (15, 30, 60):
            row(f"Found anew, {spread} degrees from the taught mean", trial(station, far_postures(station, spread)))
        for name, other in look_alikes(station.arm):
            studio, path = Studio(other, station.camera), logged_frames(recording, 5, args.seconds)
            row(
                f"A look-alike arm: {name}",
                trial(station, ((t, studio.picture(joints), joints) for t, _, joints in path)),
            )
        return
    frames = list(logged_frames(recording, until=args.seconds))
    row("None", trial(station, frames))
    for name, (hardship, strengths) in HARDSHIPS.items():
        for strength in strengths:
            row(f"{name} {strength}", trial(station, hardship(station, frames, strength)))
    for video in args.foreign:
        size, truth = (station.camera.width, station.camera.height), np.full(len(station.arm.joints), np.nan)
        foreign = ((time, cv2.resize(image, size), truth) for time, image in open_footage(video).frames())
        row(f"Another cell: {video}", trial(station, foreign))


if __name__ == "__main__":
    main()
