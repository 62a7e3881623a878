"""Watch a video once, then replay its true log through the fault monitor, with faults and harmless flaws put in."""

import argparse
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from armsight.agent.faults.camera_check import Wobble
from armsight.agent.faults.monitor import FaultMonitor
from armsight.agent.station import Station
from armsight.geometry.arm import Arm
from armsight.recordings.footage import open_footage
from armsight.recordings.joint_log import read_joint_log

SIZES_DEG = (1, 1.5, 2, 3, 5, 10, 20, 45)
"""A sliding joint gets these as percentages of twice its travel."""
ONSETS = (0.15, 0.25, 0.4, 0.55, 0.7)
"""As shares of the video."""


@dataclass
class Track:
    """What the tracker saw in one video, with the true log at the frames' times."""

    arm: Arm
    wobble_px: float
    times: np.ndarray
    postures: list
    conditions: list
    truth: np.ndarray
    wobble_zoom: float = 0.0

    def replay(self, log):
        """Each fault as it was closed, and for each joint the number of frames in which it was unchecked."""
        monitor = FaultMonitor(self.arm, {"": Wobble(self.wobble_px, self.wobble_zoom)})
        faults = []
        unchecked = Counter()
        for frame in zip(self.times, self.postures, log, self.conditions, strict=True):
            news, joints = monitor.observe(*frame)
            faults += news
            unchecked.update(joints)
        return [fault for fault in (*faults, *monitor.finish()) if fault.end is not None], unchecked

    def alarms(self, log):
        """Replay a log, and give its faults other than delays."""
        return [fault for fault in self.replay(log)[0] if fault.kind != "delay"]

    def late(self, delays):
        """Make the true log late by one delay, or by one for each frame."""
        return np.column_stack([np.interp(self.times - delays, self.times, column) for column in self.truth.T])

    def amount(self, joint, degrees):
        """Convert one of `SIZES_DEG` to this joint's unit."""
        travel = self.arm.upper[joint] - self.arm.lower[joint]
        return degrees / 50 * travel if self.arm.slides[joint] else np.radians(degrees)


def watch(station, video, log):
    """Track a video once, without its log."""
    agent = station.agent()
    rows = []
    for frame in open_footage(video).frames():
        rows.append((frame.time, agent.interpret(frame.image, frame.time).posture, {"": agent.conditions}))
    times, postures, conditions = zip(*rows, strict=True)
    truth = read_joint_log(log, station.arm).at(times)
    return Track(
        station.arm, agent.wobble_px, np.array(times), list(postures), list(conditions), truth, agent.wobble_zoom
    )


def inject(track, joint, onset, nature, size):
    """Put a fault into the true log. A `slip` is an offset with no jump: it sets in over a second."""
    log = track.truth.copy()
    after = track.times >= onset
    values = log[after, joint]
    since = track.times[after] - onset
    slip = size * (1 - np.cos(np.pi * since.clip(0, 1))) / 2
    changed = {"offset": values + size, "slip": values + slip, "drift": values + size * since}
    log[after, joint] = (changed | {"stuck": values[0], "flipped": -values})[nature]
    return log


def trials(track, joint, nature, size, tally):
    """For each onset, the fault that names the joint with its onset, or None. Any other fault is tallied as false."""
    found = []
    for n, share in enumerate(ONSETS):
        onset = track.times[int(share * len(track.times))]
        alarms = track.alarms(inject(track, joint, onset, nature, size * (-1) ** n))
        right = [
            f for f in alarms if f.kind == "encoder" and f.raised >= onset and track.arm.joint_names[joint] in f.joints
        ]
        tally.update(runs=1, false=len(alarms) - bool(right))
        found.append((right[0], onset) if right else None)
    return found


def smallest(track, joint, nature, tally):
    """The smallest size that is caught at four onsets of five, as all larger ones are, and the median wait."""
    result = "none"
    for degrees in reversed(SIZES_DEG):
        size = track.amount(joint, degrees)
        found = [trial for trial in trials(track, joint, nature, size, tally) if trial]
        if len(found) < len(ONSETS) - 1:
            break
        spelt = f"{1000 * size:.1f} mm" if track.arm.slides[joint] else f"{degrees}°"
        result = f"{spelt}, {np.median([fault.raised - onset for fault, onset in found]):.1f} s"
    return result


def print_row(*cells):
    """Print a row of a Markdown table."""
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*titles):
    """Begin a Markdown table."""
    print()
    print_row(*titles)
    print_row(*["---"] * len(titles))


def offset_table(track, tally):
    """Print the smallest offset that is caught on each joint."""
    unchecked = track.replay(track.truth)[1]
    print_header("Joint", "Smallest sudden offset, raised after", "Smallest slip, raised after", "Frames unchecked")
    for joint, name in enumerate(track.arm.joint_names):
        cells = [smallest(track, joint, nature, tally) for nature in ("offset", "slip")]
        print_row(name, *cells, f"{unchecked[name] / len(track.times):.0%}")


def nature_table(track, tally):
    """Print how often each nature of fault is caught, and named rightly."""
    print_header("Fault, on each joint", "Caught", "Told apart", "Median time to raise", "Median error of the onset")
    for label, nature, degrees in (
        ("offset of 10°", "offset", 10),
        ("drift of 1° a second", "drift", 1),
        ("stuck", "stuck", 0),
        ("flipped", "flipped", 0),
    ):
        joints = range(len(track.arm.joints))
        tried = [trial for j in joints for trial in trials(track, j, nature, track.amount(j, degrees), tally)]
        found = [trial for trial in tried if trial]
        waits = [fault.raised - onset for fault, onset in found] or [np.nan]
        misses = [abs(fault.start - onset) for fault, onset in found] or [np.nan]
        right = sum(fault.nature == nature for fault, _ in found)
        seconds = f"{np.median(waits):.1f} s", f"{np.median(misses):.1f} s"
        print_row(label, f"{len(found)} of {len(tried)}", right, *seconds)


def flawed_logs(track):
    """Yield a label and a log for each flaw that affects the whole log."""
    random = np.random.default_rng(0)
    turns = ~track.arm.slides
    yield "true", track.truth
    for delay in (0.1, 0.3, 1.0, -0.2):
        yield f"{1000 * abs(delay):.0f} ms {'late' if delay > 0 else 'early'}", track.late(delay)
    yield "30 ms of jitter", track.late(random.normal(0, 0.03, len(track.times)))
    yield "a gap of 2 s in every 7", np.where((track.times % 7 > 5)[:, None], np.nan, track.truth)
    yield "wrapped to 0-360°", np.where(turns, track.truth % (2 * np.pi), track.truth)
    yield "in degrees", np.where(turns, np.degrees(track.truth), track.truth)
    yield "in alphabetical order, backwards", track.truth[:, np.argsort(track.arm.joint_names)[::-1]]
    yield "with two joints swapped", track.truth[:, [1, 0, *range(2, len(turns))]]
    yield "played backwards", track.truth[::-1]


def log_table(track):
    """Print the faults that each flawed log raises."""
    print_header("Log", "Faults")
    for label, log in flawed_logs(track):
        faults = track.replay(log)[0]
        sizes = [f" {1000 * f.size:.0f} ms" if f.kind == "delay" else "" for f in faults]
        told = [f"{f.kind}: {f.nature}{size}" for f, size in zip(faults, sizes, strict=True)]
        print_row(label, "; ".join(told) or "none")


def report(track):
    """Print all tables, the false alarms and the monitor's cost."""
    tally = Counter()
    offset_table(track, tally)
    nature_table(track, tally)
    log_table(track)
    began = time.process_time()
    track.replay(track.truth)
    cost_ms = 1000 * (time.process_time() - began) / len(track.times)
    print(f"\nFalse alarms in {tally['runs']} replays with a fault: {tally['false']}. {cost_ms:.2f} ms a frame.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("station", type=Path)
    parser.add_argument("video", type=Path, help="with its true joint log beside it")
    arguments = parser.parse_args()
    report(watch(Station.open(arguments.station), arguments.video, arguments.video.with_suffix(".csv")))


if __name__ == "__main__":
    main()
