"""Spoil each log of a finished audit in many ways, and count how often the audit's checks name the defect.

The video is not watched again, so the watch's own alarms take no part. The audit should be of a sound data set.
"""

import argparse
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

import armsight
from armsight.agent.faults.comparison import small_parts
from armsight.workflows.audit.checks.baseline import SetBaseline
from armsight.workflows.audit.checks.examination import examine
from armsight.workflows.audit.watching import WatchNotes


def spoiled_logs(log, others, joints):
    """Yield each defect's name, its kind, and the log's rows with it."""
    times = log.times
    rows = log.joints
    count = len(rows)

    def retimed(clock):
        return log.at(clock.clip(times[0], times[-1]))

    def with_joint(joint, values):
        return np.where(np.arange(rows.shape[1]) == joint, values, rows)

    yield "none", "", rows
    for seconds in (0.1, 0.2, -0.5, 2.0):
        yield f"{seconds:+.1f} s late", "delay", retimed(times - seconds)
    yield "slips by 0.5 s halfway", "delay", retimed(times - 0.5 * (times > times[count // 2]))
    yield "runs 10% slow", "delay", retimed(0.9 * times)
    for joint in joints:
        for degrees in (4, -8):
            yield f"a joint {abs(degrees)} degrees off", "encoder", with_joint(joint, rows + np.radians(degrees))
        yield "a joint's sign flipped", "encoder", with_joint(joint, -rows)
        yield "a joint stuck from a fifth on", "encoder", with_joint(joint, rows[np.arange(count).clip(0, count // 5)])
    yield "frozen throughout", "log", rows[[0] * count]
    yield "frozen from the middle on", "log", rows[np.arange(count).clip(0, count // 2)]
    for other in others:
        yield "another episode's", "log", other.joints[np.linspace(0, len(other.joints) - 1, count).round().astype(int)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("audit", type=Path)
    parser.add_argument("--misses", action="store_true", help="print each case that is not named as it should be")
    arguments = parser.parse_args()
    audit = armsight.Audit(arguments.audit)
    placement = max(audit.placements, key=lambda one: one.episodes)
    station = armsight.Station.open(audit.folder / placement.station)
    episodes = [episode for episode in audit.episodes() if episode.placement == placement.number]
    notes = [WatchNotes.load(audit.folder, episode.name) for episode in episodes]
    pairings = [own.pairing(audit.run(episode), station) for own, episode in zip(notes, episodes, strict=True)]
    baseline = SetBaseline.of(station.arm, pairings)
    joints = np.flatnonzero(~small_parts(station.arm))

    tallies = defaultdict(Counter)
    for episode, pairing, own in zip(episodes, pairings, notes, strict=True):
        others = [other.log for other in pairings if other is not pairing]
        for number, (defect, kind, rows) in enumerate(spoiled_logs(pairing.log, others, joints)):
            findings = examine(pairing.with_log(rows), baseline, (), own.traces).findings
            kinds = " ".join(sorted({finding.kind for finding in findings}))
            if kinds == kind:
                tallies[defect]["right"] += 1
                continue
            tallies[defect]["more" if kind and kind in kinds else "other" if kinds else "missed"] += 1
            if arguments.misses:
                print(episode.episode, number, defect, [(one.kind, one.nature, *one.joints) for one in findings])
    print(f"{'defect':<32}{'cases':>6}{'right':>7}{'and more':>10}{'other kind':>12}{'missed':>8}")
    for defect, tally in tallies.items():
        print(
            f"{defect:<32}{tally.total():6}{tally['right']:7}{tally['more']:10}{tally['other']:12}{tally['missed']:8}"
        )


if __name__ == "__main__":
    main()
