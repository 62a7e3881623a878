"""Three simulated cameras at 10, 15 and 30 fps, each with its own delay, and a board that hides each in turn.

    python benchmarks/cameras.py WORK

It films and teaches unless WORK holds a station, and then watches with each camera alone and with all.
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

import armsight
from armsight.simulation.spider import write_spider
from armsight.workflows.film import SimulatedCamera, film_cameras, placed_camera

CAMERAS = {
    "front": SimulatedCamera(placed_camera("front", (400, 300)), fps=10, delay_s=0.0, hidden_s=(2, 5)),
    "side": SimulatedCamera(placed_camera("side", (400, 300)), fps=15, delay_s=0.04, hidden_s=(6, 9)),
    "top": SimulatedCamera(placed_camera("top", (400, 300)), fps=30, delay_s=0.1, hidden_s=(10, 13)),
}


def prepare(work):
    unhidden = {name: replace(camera, hidden_s=(0, 0)) for name, camera in CAMERAS.items()}
    film_cameras(work, "teach", 0, 45, unhidden)
    film_cameras(work, "test", 1, 15, CAMERAS)
    armsight.teach(work / "teach", robot=write_spider(work), out=work / "station")


def measure(work, station, names):
    began = time.process_time()
    options = {"image": names, "check_joints": True, "replace": True}
    run = armsight.watch(work / "test", station=station, out=work / "run", **options)
    seconds = time.process_time() - began
    frames = sum(len(run.interpretation(index).cameras) or 1 for index in range(len(run)))
    clock = next(name for name in station.camera_names if name in names)
    tracked = run.frames["tracking"]
    truth = armsight.read_joint_log(work / "test.csv", station.arm).at(run.times[tracked] - CAMERAS[clock].delay_s)
    seen, true = (station.arm.tool_pose(joints)[:, :3, 3] for joints in (run.frames["joints"][tracked], truth))
    errors_mm = 1000 * np.linalg.norm(seen - true, axis=1)
    alarms = ", ".join(f"{fault.kind} {fault.nature} {fault.camera}" for fault in run.alarms) or "none"
    print(
        f"{' + '.join(names):20} tracked {tracked.mean():6.1%}, tool {np.nanmean(errors_mm):4.1f} mm, "
        f"at worst {np.nanmax(errors_mm):5.1f} mm, {1000 * seconds / frames:4.1f} ms of CPU a frame, alarms: {alarms}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("work", type=Path)
    work = parser.parse_args().work
    if not (work / "station").exists():
        work.mkdir(parents=True, exist_ok=True)
        prepare(work)
    station = armsight.Station.open(work / "station")
    armsight.watch(work / "test", station=station, out=work / "run", image="front", replace=True)  # Loads the code.
    for names in (*([name] for name in CAMERAS), ["front", "side"], list(CAMERAS)):
        measure(work, station, names)


if __name__ == "__main__":
    main()
