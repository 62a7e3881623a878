"""How well a station reads the hand in a LeRobot data set: the opening, and whether anything is held.

The labels give, for each episode, the times of its `pick`, of `holding` and of an `empty closing`. Those in
labels/real-so101-holding.csv are model-labelled: a model looked at pictures 0.4 s apart, and took the times at which
the fingers move from the log. No person has checked them.
"""

import argparse
import csv
from pathlib import Path

import cv2
import numpy as np

from armsight.agent.station import Station
from armsight.geometry.jaws import Jaws
from armsight.recordings.options import ReadOptions
from armsight.recordings.recording import load_recordings

LABELS = Path(__file__).parent / "labels/real-so101-holding.csv"
HAND = ("Grasping", "Releasing")
SKIN = (140, 105, 85)
COVER_MARGIN_S = 0.6


def watch(station, recording, covered=()):
    """Return the movements, and the opening's error in each tracked frame. The `covered` spans hide the fingers."""
    jaws = Jaws.of(station.arm, station.perception.posture_prior.examples)
    agent = station.agent()
    said = []
    errors = []
    for time, image in recording.footage.frames():
        logged = recording.log.at(time)
        is_covered = any(start <= time <= end for start, end in covered)
        seen = agent.interpret(with_cover(station, jaws, image, logged) if is_covered else image, time)
        said += seen.movements
        if seen.posture:
            errors.append((seen.posture.joints - logged)[jaws.joint] / jaws.travel)
    return [movement for movement in (*said, *agent.finish().movements) if movement.end is not None], errors


def with_cover(station, jaws, image, joints):
    plane = station.arm.link_poses(joints)[station.arm.tool_link] @ jaws.link_from_plane
    middle = station.camera.pose @ plane @ (*jaws.box.mean(axis=0), 0, 1)
    (centre,) = station.camera.project(middle[None, :3])
    radius = 0.6 * jaws.length * station.camera.fx / middle[2]
    return cv2.circle(image.copy(), centre.astype(int).tolist(), int(radius), SKIN, -1)


def overlap(movement, span):
    return max(min(movement.end, span[1]) - max(movement.start, span[0]), 0)


def is_mostly_in(movement, spans):
    return sum(overlap(movement, span) for span in spans) > (movement.end - movement.start) / 2


def graspings(said, spans):
    found = [one.holding for one in said if one.predicate == "Grasping" and any(overlap(one, span) for span in spans)]
    return ", ".join(found) or "missed"


def verdict_shares(said, held):
    """Return the shares of the movements whose verdict is right, unknown and wrong. Half a second of slack is given."""
    outcomes = []
    for movement in said:
        times = movement.end + np.array([-0.25, 0.25])
        truths = {"yes" if any(start <= time <= end for start, end in held) else "no" for time in times}
        outcomes.append(1 if movement.holding == "unknown" else 0 if movement.holding in truths else 2)
    return np.bincount(outcomes, minlength=3) / len(outcomes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("station", type=Path)
    parser.add_argument("data_set", type=Path)
    parser.add_argument("--episodes", type=int, nargs="+", default=[6, 7, 8, 9])
    parser.add_argument("--labels", type=Path, default=LABELS)
    parser.add_argument("--cover", action="store_true", help="hide the fingers around each closing, and count words")
    args = parser.parse_args()
    station = Station.open(args.station)
    with args.labels.open(newline="") as file:
        rows = list(csv.DictReader(file))

    def spans(episode, what):
        chosen = [row for row in rows if int(row["episode"]) == episode and row["what"] == what]
        return [(float(row["start"]), float(row["end"])) for row in chosen]

    for episode in args.episodes:
        (recording,) = load_recordings(
            [args.data_set], station.arm, ReadOptions(episodes=str(episode)), station.reading
        )
        picks = spans(episode, "pick")
        closings = spans(episode, "empty closing")
        covered = [(start - COVER_MARGIN_S, end + COVER_MARGIN_S) for start, end in picks + closings if args.cover]
        said, errors = watch(station, recording, covered)
        right, unknown, wrong = verdict_shares(said, spans(episode, "holding"))
        print(f"Episode {episode}: holding is right for {right:.0%}, unknown for {unknown:.0%}, wrong for {wrong:.0%}.")
        if args.cover:
            unseen = [one for one in said if one.predicate in HAND and is_mostly_in(one, covered)]
            print(
                f"  Grasping or Releasing behind the cover: {[(one.predicate, round(one.start, 1)) for one in unseen]}"
            )
        else:
            print(f"  The opening errs by {np.nanmean(np.abs(errors)):.1%} of its travel.")
            print(f"  The pick: {graspings(said, picks)}. The empty closing: {graspings(said, closings)}.")


if __name__ == "__main__":
    main()
