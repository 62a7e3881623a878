"""Audit ever more short episodes, all cut from one recording, and measure the time and the memory that it takes.

Each episode is a link to one of ten clips, so the data set takes no space. Each is still decoded, tracked and judged.
"""

import argparse
import resource
import shutil
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import islice
from multiprocessing import get_context
from pathlib import Path

import armsight
from armsight.recordings.footage.video_writer import VideoWriter
from armsight.recordings.joint_log.writer import write_joint_log

CLIPS = 10


def cut_clips(video, station, seconds, folder):
    arm = armsight.Station.open(station).arm
    log = armsight.read_joint_log(video.with_suffix(".csv"), arm)
    frames = list(islice(armsight.read_frames(video), 3000))
    for number in range(CLIPS):
        start = number * (frames[-1].time - seconds) / CLIPS
        clip = [frame for frame in frames if start <= frame.time < start + seconds]
        times = [frame.time - clip[0].time for frame in clip]
        height, width, _ = clip[0].image.shape
        with VideoWriter(folder / f"{number}.mp4", width, height, 1 / times[1], crf=18) as writer:
            for frame in clip:
                writer.write(frame.image)
        write_joint_log(folder / f"{number}.csv", arm.joint_names, times, log.at([frame.time for frame in clip]))


def measure(data_set, station, out, workers):
    began = time.monotonic()
    audit = armsight.audit(data_set, station=station, out=out, workers=workers)
    main, others = (resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return (
        f"{len(audit)} episodes, {audit.counts}: {time.monotonic() - began:.0f} s. "
        f"Main process {main.ru_utime + main.ru_stime:.1f} CPU-s and {peak_mb():.0f} MB; "
        f"workers {others.ru_utime + others.ru_stime:.0f} CPU-s and at most {others.ru_maxrss / 1024:.0f} MB; "
        f"report {audit.report.stat().st_size / 1e6:.2f} MB."
    )


def peak_mb():
    """Linux's own figure, since `ru_maxrss` counts what the process had before it became this program."""
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("VmHWM")) / 1024


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("station", type=Path)
    parser.add_argument("video", type=Path, help="with its log beside it, in the URDF's angles")
    parser.add_argument("--counts", type=int, nargs="+", default=[100, 1000])
    parser.add_argument("--seconds", type=float, default=1.0, help="the length of an episode")
    parser.add_argument("--workers", type=int)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        clips = Path(scratch)
        with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh:
            fresh.submit(cut_clips, arguments.video, arguments.station, arguments.seconds, clips).result()
            for count in arguments.counts:
                data_set = clips / f"set-{count}"
                data_set.mkdir()
                for number in range(count):
                    for ending in ("mp4", "csv"):
                        (data_set / f"take{number}.{ending}").hardlink_to(clips / f"{number % CLIPS}.{ending}")
                job = fresh.submit(measure, data_set, arguments.station, clips / "audit", arguments.workers)
                print(job.result(), flush=True)
                shutil.rmtree(clips / "audit")


if __name__ == "__main__":
    main()
