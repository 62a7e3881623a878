"""How fast recordings are read, and how well a log with a clock of its own is placed by the motion.

    python benchmarks/read_recordings.py ../shared

For the placing, each teaching log is given epoch stamps and extended at both ends by parts of itself played backwards,
so that it starts 3 to 12 s before its video. The same is tried with the log played backwards, which must be refused.
"""

import argparse
import json
import tempfile
import time
from pathlib import Path

import numpy as np

from armsight.errors import ArmsightError
from armsight.geometry.urdf import load_arm
from armsight.recordings.footage import open_footage
from armsight.recordings.joint_log import read_joint_log
from armsight.recordings.joint_log.log import JointLog
from armsight.recordings.joint_log.writer import write_joint_log
from armsight.recordings.synchronise import synchronise


def placing_error_ms(video, log, arm, lead_s):
    lead = round(lead_s / log.step)
    joints = np.pad(log.joints, ((lead, lead // 2), (0, 0)), "reflect")
    padded = JointLog(np.arange(len(joints)) * log.step, joints, clock_start=1.7e9)
    try:
        return 1000 * abs(synchronise(padded, video, open_footage(video), arm).times[lead])
    except ArmsightError:
        return None


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("shared", type=Path)
    shared, rng = parser.parse_args().shared, np.random.default_rng(0)
    print("| Video | Frames/s decoded to RGB | Placing error, ms | Reversed log |\n|---|---|---|---|")
    for folder in sorted({video.parents[1] for video in shared.glob("data/*/teach/*.mp4")}):
        about = json.loads((folder / "set.json").read_text())
        arm = load_arm(shared / "robots" / about["robot"], about["tool"])
        for video in sorted(folder.glob("teach/*.mp4")):
            began = time.perf_counter()
            rate = sum(1 for _ in open_footage(video).frames()) / (time.perf_counter() - began)
            log, lead_s = read_joint_log(video.with_suffix(".csv"), arm), rng.uniform(3, 12)
            right = placing_error_ms(video, log, arm, lead_s)
            wrong = placing_error_ms(video, JointLog(log.times, log.joints[::-1]), arm, lead_s)
            verdicts = "refused" if right is None else f"{right:.0f}", "refused" if wrong is None else "ACCEPTED"
            print(f"| {folder.name}/{video.stem} | {rate:.0f} | {' | '.join(verdicts)} |")
    times = np.arange(600_000) / 1000
    with tempfile.TemporaryDirectory() as scratch:
        joints = arm.lower + np.outer(0.5 + 0.4 * np.sin(times), arm.upper - arm.lower)
        write_joint_log(path := Path(scratch) / "log.csv", arm.joint_names, times, joints)
        began = time.perf_counter()
        read_joint_log(path, arm)
        print(f"\nTen minutes of CSV at 1 kHz ({path.stat().st_size >> 20} MiB): {time.perf_counter() - began:.1f} s")


if __name__ == "__main__":
    main()
