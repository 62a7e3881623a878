"""Speed, side by side in one run: decoding, each stage of the loop, the whole command, free snakes, the controllers."""

import argparse
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import ExitStack
from dataclasses import replace
from itertools import islice
from pathlib import Path
from time import perf_counter, sleep
from unittest.mock import patch

import av
import cv2
import numpy as np
from skimage.filters import gaussian
from skimage.segmentation import active_contour
from trial import load

from armsight.agent.faults.monitor import FaultMonitor
from armsight.description.describer import Describer
from armsight.geometry.raster import link_image
from armsight.perception import camera_tracker
from armsight.perception.checks.frame_check import FrameCheck
from armsight.perception.frame.rectifier import Rectifier
from armsight.perception.snakes import chain_fit, free_fit, snakes
from armsight.perception.snakes.appearance import Appearance
from armsight.perception.snakes.line_scorer import LineScorer
from armsight.perception.snakes.vote import Vote

STAGES = {
    "Light, framing and scale space": [(Rectifier, "rectify"), (FrameCheck, "check")],
    "Drawing the arm": [(Appearance, "render")],
    "Tracing its outline": [(snakes, "trace"), (snakes, "project")],
    "Evidence along the search lines": [(LineScorer, "score")],
    "Snakes and chain fit": [(chain_fit, "measure"), (chain_fit, "update")],
    "Link estimates and their vote": [(free_fit, "_settle"), (Vote, "take"), (camera_tracker, "link_estimates")],
    "ARSOM": [(Describer, "predict"), (Describer, "observe")],
    "Fault monitor": [(FaultMonitor, "observe")],
}


def row(name, text):
    print(f"| {name} | {text} |", flush=True)


def decoding_s(video):
    began = perf_counter()
    with av.open(str(video)) as container:
        count = sum(1 for frame in container.decode(video=0) if frame.to_ndarray(format="rgb24") is not None)
    return perf_counter() - began, count


def command(*words):
    """The seconds and the megabytes that the whole process took."""
    began = perf_counter()
    process = subprocess.Popen(["armsight", *map(str, words)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    peak_kb, status = 0, Path(f"/proc/{process.pid}/status")
    while process.poll() is None:  # getrusage would count this process's own memory, from before the exec.
        lines = [line for line in status.read_text().splitlines() if line.startswith("VmHWM")]
        peak_kb = int(lines[0].split()[1]) if lines else peak_kb
        sleep(0.02)
    assert process.returncode == 0, words
    return perf_counter() - began, peak_kb / 1024


def watch_beside_decoding(station, video, rounds):
    """In turns, so that both meet the same load on the machine. Medians, with the ranges."""
    results = []
    for _ in range(rounds):
        decoding, count = decoding_s(video)
        with tempfile.TemporaryDirectory() as folder:
            seconds, megabytes = command("watch", video, "--station", station, "--out", Path(folder) / "run")
        results.append((count / seconds, seconds / decoding, megabytes))
    fps, ratio, megabytes = np.quantile(results, (0.5, 0, 1), axis=0).T
    return "{:.0f} fps ({:.0f} to {:.0f}), {:.1f} times decoding ({:.1f} to {:.1f}), {:.0f} MB".format(
        *fps, *ratio, megabytes.max()
    )


def frame_times_ms(station, frames):
    agent, times = station.agent(), []
    for time, image in frames:
        began = perf_counter()
        agent.interpret(image, time)
        times.append(1000 * (perf_counter() - began))
    return np.array(times)


def stage_times_ms(station, frames):
    spent = Counter()

    def timed(stage, function):
        def call(*args, **options):
            began = perf_counter()
            result = function(*args, **options)
            spent[stage] += 1000 * (perf_counter() - began)
            return result

        return call

    with ExitStack() as stack:
        for stage, places in STAGES.items():
            for owner, name in places:
                stack.enter_context(patch.object(owner, name, timed(stage, getattr(owner, name))))
        times = frame_times_ms(station, frames)
    spent["The rest"] = times.sum() - sum(spent.values())
    return {stage: spent[stage] / len(times) for stage in (*STAGES, "The rest")}


def with_links_hidden(station, frames, log, links):
    """After the first frame, a board lies over these links."""
    rng = np.random.default_rng(0)
    for index, (time, image) in enumerate(frames):
        mask = np.isin(link_image(station.arm, station.camera, log.at(time)), links).view(np.uint8)
        is_hidden = (cv2.dilate(mask, np.ones((15, 15))) > 0) & (index > 0)
        covered = image.copy()
        covered[is_hidden] = rng.integers(-3, 4, (is_hidden.sum(), 1)) + np.array([90, 110, 70])
        yield time, covered


def enlarged(station, factor):
    """The station that teach makes of the same scene at a larger size: it shrinks each frame to the same view."""
    view = station.perception.camera_model.rectifier
    camera = view.camera.resized(factor * view.camera.width, factor * view.camera.height)
    perception = station.perception.with_camera_parts(rectifier=Rectifier(camera, view.scale / factor))
    return replace(station, cameras=(replace(station.cameras[0], perception=perception),))


def free_snakes_ms(station, image, joints, crop, points, **settings):
    """One `active_contour` a link, each started on its link's true outline."""
    links, starts = link_image(station.arm, station.camera, joints), []
    for link in station.arm.chain:
        contours = cv2.findContours((links == link).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
        contour = max(contours, key=len)[:, 0, ::-1]
        starts.append(contour[np.linspace(0, len(contour) - 1, points).astype(int)].astype(float))
    began, grey = perf_counter(), cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) / 255
    smooth = None if crop else gaussian(grey, 2)
    for start in starts:
        (top, left), (bottom, right) = (start.min(axis=0) - 12).clip(0).astype(int), start.max(axis=0).astype(int) + 12
        window = gaussian(grey[top:bottom, left:right], 2) if crop else smooth
        active_contour(window, start - crop * np.array([top, left]), **settings)
    return 1000 * (perf_counter() - began)


def repeated(video, times, out):
    """The same packets over and over, so the arm leaps back to its start each time."""
    with av.open(str(out), "w") as target:
        for turn in range(times):
            with av.open(str(video)) as source:
                stream = source.streams.video[0]
                copy = target.streams[0] if turn else target.add_stream_from_template(stream)
                for packet in (packet for packet in source.demux(stream) if packet.dts is not None):
                    packet.pts, packet.dts = packet.pts + turn * stream.duration, packet.dts + turn * stream.duration
                    packet.stream = copy
                    target.mux(packet)
    return out


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("station", type=Path)
    parser.add_argument("video", type=Path, help="with its true joint log beside it")
    parser.add_argument("--long", action="store_true", help="also watch a video ten times as long")
    parser.add_argument("--toolbox", metavar="PYTHON", help="as for controllers.py")
    args = parser.parse_args()
    station, recording = load(args.station, args.video)
    frames, first = recording.footage.frames, next(recording.footage.frames())
    frame_times_ms(station, islice(frames(), 10))

    print("| What | Measured |\n|---|---|")
    decoding, count = min(decoding_s(args.video) for _ in range(3))
    row("Decoding alone", f"{1000 * decoding / count:.2f} ms a frame ({count / decoding:.0f} fps)")
    for stage, cost in stage_times_ms(station, frames()).items():
        row(f"Stage: {stage}", f"{cost:.2f} ms")
    times = frame_times_ms(station, frames())[1:]
    row(
        "The whole loop",
        f"{times.mean():.1f} ms ({1000 / times.mean():.0f} fps); 99th percentile {np.quantile(times, 0.99):.1f} ms",
    )
    finding = [frame_times_ms(station, [frame])[0] for frame in frames(min_interval=4)]
    row("Finding the arm from nothing", f"{np.mean(finding):.0f} ms; at most {max(finding):.0f} ms")
    chain = station.arm.chain
    for name, links in (("half hidden", chain[: len(chain) // 2]), ("lost", range(1, len(station.arm.links)))):
        hidden = frame_times_ms(station, with_links_hidden(station, frames(), recording.log, links))[1:]
        row(f"The loop while the arm is {name}", f"{hidden.mean() / times.mean():.2f} times as long")
    large, some = enlarged(station, 3), list(islice(frames(), 300))
    size = large.camera.width, large.camera.height
    ratio = (
        frame_times_ms(large, ((t, cv2.resize(image, size)) for t, image in some))[1:].mean()
        / frame_times_ms(station, some)[1:].mean()
    )
    row(f"The loop at {size[0]}x{size[1]}", f"{ratio:.2f} times as long")
    row(f"`armsight watch`, whole process, {count} frames", watch_beside_decoding(args.station, args.video, 9))
    if args.long:
        with tempfile.TemporaryDirectory() as folder:
            video = repeated(args.video, 10, Path(folder) / "long.mp4")
            row("The same, ten times as long", watch_beside_decoding(args.station, video, 3))
    row("`armsight --help`", f"{min(command('--help')[0] for _ in range(5)):.2f} s")
    truth = recording.log.at(first.time)
    row(
        "`active_contour`, defaults, 100 points a link",
        f"{free_snakes_ms(station, first.image, truth, False, 100):.0f} ms",
    )
    tuned = min(free_snakes_ms(station, first.image, truth, True, 30, max_num_iter=20) for _ in range(3))
    row("`active_contour` on crops, 30 points, 20 steps", f"{tuned:.0f} ms")
    print(flush=True)
    toolbox = ["--toolbox", args.toolbox] if args.toolbox else []
    sys.exit(subprocess.run([sys.executable, Path(__file__).with_name("controllers.py"), *toolbox]).returncode)


if __name__ == "__main__":
    main()
