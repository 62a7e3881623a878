"""How long users wait, through each interface and on small and large inputs. Linux only.

    xvfb-run -a python benchmarks/waits.py SHARED STATIONS [--hour]

STATIONS holds a station for each of rendered-panda, real-so101 and real-franka-both, in a folder named after its set.
"""

import argparse
import os
import subprocess
import tempfile
from itertools import islice
from pathlib import Path
from time import perf_counter
from unittest.mock import patch

import cv2
from speed import command, decoding_s, enlarged, repeated

import armsight
from armsight.recordings.footage.video_writer import VideoWriter
from armsight.service.client import Client

LARGE = (1920, 1440)


def row(name, seconds, note=""):
    print(f"| {name} | {seconds:.1f} | {note} |", flush=True)


def watch(name, recording, station, work, videos=None):
    decoding = sum(decoding_s(video)[0] for video in videos or [recording])
    seconds, megabytes = command("watch", recording, "--station", station, "--out", work / "run", "--replace")
    frames = len(armsight.Run(work / "run").times)
    row(name, seconds, f"{frames / seconds:.0f} fps, {seconds / decoding:.1f} times decoding, {megabytes:.0f} MB")


def copied(video, out, count, size=None):
    """The first frames of a video, stretched to another size if one is given."""
    frames = islice(armsight.read_frames(video), count)
    first = next(armsight.read_frames(video)).image
    size = size or first.shape[1::-1]
    with VideoWriter(out, *size, 30) as writer:
        for time, image in frames:
            writer.write(cv2.resize(image, size), time)
    return out


def saved(station, folder):
    folder.mkdir()
    station.save(folder)
    return folder


def frame_by_frame(name, agent, video):
    began = perf_counter()
    count = sum(1 for time, image in armsight.read_frames(video) if agent.interpret(image, time))
    row(name, perf_counter() - began, f"{count / (perf_counter() - began):.0f} fps")


def over_grpc(station, video, work):
    serve = ["armsight", "serve", "--station", station, "--log", work / "events.sqlite", "--listen", "127.0.0.1:0"]
    began = perf_counter()
    with subprocess.Popen(serve, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            address = server.stdout.readline().split()[2].rstrip(",")
            row("`serve`, until it listens", perf_counter() - began)
            with Client(address) as client:
                frame_by_frame("real-so101 `e06` over gRPC, with `Client.agent`", client.agent(), video)
        finally:
            server.terminate()


def refusal(name, *words):
    began = perf_counter()
    assert subprocess.run(["armsight", *words], capture_output=True).returncode == 1
    row(name, perf_counter() - began)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("stations", type=Path)
    parser.add_argument("--hour", action="store_true", help="also watch an hour of video, which takes minutes")
    args = parser.parse_args()
    panda, so101, both = (args.stations / name for name in ("rendered-panda", "real-so101", "real-franka-both"))
    data = args.shared / "data"
    plain = data / "rendered-panda/test/plain.mp4"
    episode = data / "real-so101/test/e06.mp4"
    data_set = data / "real-so101/lerobot"
    two_cameras = data / "real-franka-both/test/e13"
    urdf = args.shared / "robots/so101/so101_new_calib.urdf"
    print("| What | Seconds | |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        clip = copied(plain, work / "clip.mp4", 150)
        with patch.dict(os.environ, NUMBA_CACHE_DIR=str(work / "compiled")):
            watch("`watch`, a 5 s clip, the first time after an install", clip, panda, work)
        watch("`watch`, the same again", clip, panda, work)
        video = copied(plain, work / "large.mp4", 450, LARGE)
        watch(
            "`watch`, 15 s at 1920x1440", video, saved(enlarged(armsight.Station.open(panda), 3), work / "large"), work
        )
        if args.hour:
            watch("`watch`, an hour", repeated(plain, 74, work / "hour.mp4"), panda, work)
        watch("`watch`, real-franka-both `e13`", two_cameras, both, work, sorted(two_cameras.glob("*.mp4")))
        watch("`watch`, real-so101 `e06`", episode, so101, work)
        frame_by_frame("The same in Python, with `Agent.interpret`", armsight.Station.open(so101).agent(), episode)
        over_grpc(so101, episode, work)
        run = work / "run"
        for name, words in {
            "`view --screenshot` of that run": ("view", run, "--screenshot", work / "view.png"),
            "`describe` its links": ("describe", run / "links.csv", "--station", so101, "--out", work / "described"),
            "`export` it": ("export", run, "--out", work / "run.mcap"),
            "`audit` real-so101, with a station": (
                "audit",
                data_set,
                "--robot",
                urdf,
                "--station",
                so101,
                "--out",
                work / "audit",
            ),
            "`inspect` real-so101": ("inspect", data_set),
            "`inspect` a URDF": ("inspect", urdf),
        }.items():
            row(name, command(*words)[0])
        refusal("`watch` refuses a video of the wrong size", "watch", video, "--station", so101, "--out", work / "no")
        refusal("`teach` refuses a missing video", "teach", work / "none.mp4", "--robot", urdf, "--out", work / "no")


if __name__ == "__main__":
    main()
