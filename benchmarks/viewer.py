"""How fast the viewer opens and plays an hour's run of the Panda, and whether its memory stays flat.

    LIBGL_ALWAYS_SOFTWARE=1 xvfb-run -a -s '-screen 0 1920x1080x24' python benchmarks/viewer.py ../shared

The run repeats the true postures of a rendered episode, with their outlines as snakes. Linux only.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from bisect import bisect_right
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from armsight.agent.run_writer import RunWriter
from armsight.agent.station_info import StationInfo
from armsight.geometry.raster import link_image
from armsight.geometry.urdf import load_arm
from armsight.recordings.options import ReadOptions
from armsight.recordings.recording import load_recordings
from armsight.values import DEFAULT_PREDICATES, Ending, Interpretation, LinkEstimate, Movement, Posture
from armsight.visualization.feeds.replay import Replay
from armsight.visualization.viewer.display import probe_display
from armsight.visualization.viewer.launch import start_qt

FPS = 30


def snakes(scene, joints):
    image = link_image(scene.arm, scene.camera, joints)
    for index, link in enumerate(scene.arm.links):
        found, _ = cv2.findContours((image == index).astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
        if found:
            points = max(found, key=len)[:, 0].astype(float)
            yield LinkEstimate(link.name, points.mean(axis=0), 0.9, points[:: len(points) // 60 + 1])


def write_run(shared, folder, frames):
    data = shared / "data/rendered-panda"
    about, video = json.loads((data / "set.json").read_text()), data / "test/plain.mp4"
    arm = load_arm(shared / "robots" / about["robot"], about["tool"])
    [recording] = load_recordings([video], arm, ReadOptions(camera=data / "camera.yaml"))
    scene = StationInfo(arm, recording.camera, DEFAULT_PREDICATES, (10, 10), (DEFAULT_PREDICATES * 15)[:100])
    episode, starts, covariance = [], [label.start for label in recording.labels], 1e-6 * np.eye(len(arm.joints))
    for moment in recording.footage.times():
        joints, word = recording.log.at(moment), recording.labels[bisect_right(starts, moment) - 1].predicate
        links, unit = tuple(snakes(scene, joints)), int(3 * moment) % 100
        seen = Interpretation(moment, "tracking", "", Posture(joints, covariance), links, joints, word, 0.9, unit)
        episode.append(replace(seen, encoders=joints))
    began, movement = time.perf_counter(), None
    with RunWriter(folder, scene, video, with_encoders=True) as writer:
        for index in range(frames):
            seen, now, told = episode[index % len(episode)], index / FPS, ()
            if movement is None or movement.predicate != seen.predicate:
                ended = (replace(movement, end=now),) if movement else ()
                told = (*ended, movement := Movement(seen.predicate, now, None))
            writer.add(replace(seen, time=now, movements=told, settled_until=now))
        writer.finish(Ending())
    print(f"write_ms_per_frame    {1000 * (time.perf_counter() - began) / frames:8.3f}")
    print(f"run_mb                {sum(path.stat().st_size for path in folder.iterdir()) / 1e6:8.1f}")
    return len(episode)


def private_mb():
    """Resident memory, less the pages of mapped files, which the system takes back at will."""
    status = dict(line.split(":") for line in Path("/proc/self/status").read_text().splitlines())
    return int(status["RssAnon"].split()[0]) / 1024


def play(application, window, seconds):
    """Frames of the run that reach the screen in a second, at the usual speed, video included."""
    drawn, view = set(), window.panels.reconstruction.view
    connection = view.frameSwapped.connect(lambda: drawn.add(window.moment.index))
    window.playhead.seek(0)
    window.playhead.playing, began = True, time.perf_counter()
    window.timer.singleShot(round(1000 * seconds), lambda: application.exit())
    application.exec()
    window.playhead.playing = False
    view.disconnect(connection)
    return len(drawn) / (time.perf_counter() - began)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--minutes", type=float, default=60, help="the run's length")
    parser.add_argument("--frames", type=int, default=10_000, help="how many to draw for the memory figures")
    parser.add_argument("--seconds", type=float, default=15, help="how long each playing is timed")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        run = Path(work) / "run"
        filmed = write_run(args.shared, run, round(args.minutes * 60 * FPS))
        command = [sys.executable, "-m", "armsight", "view", run, "--time", "20", "--screenshot", f"{work}/window.png"]
        for name in ("first_open_s", "open_s"):
            began = time.perf_counter()
            subprocess.run(command, check=True, capture_output=True)
            print(f"{name:22}{time.perf_counter() - began:8.2f}")

        application = start_qt()
        from armsight.visualization.viewer.window import Window

        window = Window(Replay(run), probe_display())
        window.show()
        reconstruction = window.panels.reconstruction
        for size, ghosts in (((1920, 1080), False), ((1280, 720), True), ((1280, 720), False)):
            window.resize(*size)
            for button in reconstruction.ghosts.values():
                button.setChecked(ghosts)
            play(application, window, 1)
            print(f"{f'fps_{size[1]}p' + '_ghosts' * ghosts:22}{play(application, window, args.seconds):8.1f}")
        window.timer.stop()
        for count in range(args.frames + 1):
            window.playhead.seek(count % filmed / FPS)
            window.tick()
            application.processEvents()
            if count and count % (args.frames // 5) == 0:
                actors = len(reconstruction.view.renderer.actors)
                print(f"after {count:6} frames   {private_mb():8.1f} MB, {actors} actors", flush=True)
        window.close()
        window.feed.close()


if __name__ == "__main__":
    main()
