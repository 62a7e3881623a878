"""The forecast on a station's own tracking: its miss at the tool, its coverage, and how it carries a lost arm.

The first row is the station's own. The last two are trained anew from the teaching logs, with and without local units.
"""

import argparse
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
from trial import load, logged_frames

import armsight
from armsight.description.describer import Describer
from armsight.description.training import Demonstration, forecaster, train_arsom

HORIZONS_S = (0.5, 1.0)
VELOCITY_SPAN_S = 0.2
LOST_S = 0.5
LOST_EVERY_S = 1.6


class Watched:
    """One video's beliefs, with the true joints less the constant by which they differ from those."""

    def __init__(self, station, recording):
        self.arm = station.arm
        agent = station.agent()
        self.frames = []
        for time, image, _ in logged_frames(recording):
            agent.interpret(image, time)
            self.frames.append((time, agent.tracked.belief, agent.tracked.grip_doubt))
        self.times = np.array([time for time, _, _ in self.frames])
        self.seen = self.joints([belief for _, belief, _ in self.frames])
        self.truth = recording.log.at(self.times)
        self.truth += np.nanmedian(self.seen - self.truth, axis=0)

    def joints(self, postures, field="joints"):
        return np.array([getattr(one, field) if one else np.full(len(self.arm.joints), np.nan) for one in postures])

    def later(self, values, seconds):
        shifted = [np.interp(self.times + seconds, self.times, column, np.nan, np.nan) for column in values.T]
        return np.column_stack(shifted)

    def tool(self, joints):
        return self.arm.tool_pose(joints)[:, :3, 3]

    def misses_mm(self, tool, seconds):
        return 1000 * np.linalg.norm(tool - self.tool(self.later(self.truth, seconds)), axis=1)

    def constant_velocity(self):
        tool = self.tool(self.seen)
        velocity = (tool - self.later(tool, -VELOCITY_SPAN_S)) / VELOCITY_SPAN_S
        misses = [self.misses_mm(tool + velocity * seconds, seconds) for seconds in (*HORIZONS_S, LOST_S)]
        return [*misses[:-1], misses[-1][self.last_seen_frames()], [np.nan]]

    def last_seen_frames(self):
        return np.searchsorted(self.times, np.arange(1.0, self.times[-1] - 1, LOST_EVERY_S))

    def forecast(self, arsom):
        describer = Describer(arsom, self.arm)
        made = []
        for frame in self.frames:
            describer.observe(*frame)
            made.append([one and one.posture for one in map(describer.forecast, HORIZONS_S)])
        misses = []
        stds = []
        for seconds, postures in zip(HORIZONS_S, zip(*made, strict=True), strict=True):
            joints = self.joints(postures)
            misses.append(self.misses_mm(self.tool(joints), seconds))
            stds.append(np.abs(joints - self.later(self.truth, seconds)) / self.joints(postures, "deviations"))
        return [*misses, self.carried(arsom), 100 * (np.array(stds)[np.isfinite(stds)] < 2)]

    def carried(self, arsom):
        """Lose the arm after some frames, and measure the prediction for the moment at which it is back."""
        describer = Describer(arsom, self.arm)
        predictions = [None] * len(self.frames)
        lasts = self.last_seen_frames()
        last = None
        for index, (time, belief, doubt) in enumerate(self.frames):
            is_lost = last is not None and time < self.times[last] + LOST_S
            if last is not None and not is_lost:
                predictions[last] = describer.predict(self.times[last] + LOST_S)
                last = None
            describer.observe(time, None if is_lost else belief, doubt)
            last = index if index in lasts else last
        return self.misses_mm(self.tool(self.joints(predictions)), LOST_S)[lasts]


def print_row(name, results):
    means = [np.concatenate(column) for column in zip(*results, strict=True)]
    print(f"| {name} |", " | ".join(f"{np.nanmean(one):.1f}" if np.isfinite(one).any() else "" for one in means), "|")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("station", type=Path)
    parser.add_argument("videos", type=Path, nargs="+", help="with their true joint logs beside them")
    parser.add_argument("--logs", type=Path, nargs="+", required=True, help="the joint logs of teaching, in radians")
    args = parser.parse_args()
    station, _ = load(args.station, args.videos[0])
    videos = [Watched(*load(args.station, video)) for video in args.videos]
    logs = [armsight.read_joint_log(path, station.arm) for path in args.logs]
    shown = [Demonstration(log.times, log.joints) for log in logs]
    local = train_arsom(station.arm, shown)
    with patch.multiple(forecaster, SHAPE=(2, 2), _TEMPERATURE_SHARE=1e6):  # All four units then learn the same.
        common = replace(local, forecaster=train_arsom(station.arm, shown).forecaster)

    print("| Forecast | 0.5 s, mm | 1 s, mm | After 0.5 s lost, mm | Within two deviations, % |\n|---|---|---|---|---|")
    print_row("The station's", [video.forecast(station.arsom) for video in videos])
    print_row("Constant velocity", [video.constant_velocity() for video in videos])
    print_row("From the logs: 144 units", [video.forecast(local) for video in videos])
    print_row("From the logs: one filter", [video.forecast(common) for video in videos])


if __name__ == "__main__":
    main()
