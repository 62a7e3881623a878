"""The paper's Table 1 on the paper's path: movements recognised from 2D links alone, with links missing or corrupted.

The links are those that watch measures, as points only. A corrupted link is displaced by up to 2% of the picture's
width, anew in every frame. The first table shows what the units and the fit each contribute.
"""

import argparse
from dataclasses import replace
from itertools import combinations_with_replacement
from pathlib import Path
from unittest.mock import patch

import numpy as np
from trial import is_recognised, load, logged_frames, point_errors_mm

from armsight.description import link_describer
from armsight.description.link_arsom import LinkArsom
from armsight.description.link_fit import settle
from armsight.values import Posture


def figures(station, frames, labels, without=(), corrupted=None):
    """The share of frames tracked, their error in mm, and the share of movements recognised."""
    agent = station.link_agent()
    random = np.random.default_rng(0)
    reach = station.camera.width / 50
    said = []
    rows = []
    for time, links, truth in frames:
        given = [
            replace(link, centre_px=tuple(link.centre_px + random.uniform(-reach, reach, 2) * (link.link == corrupted)))
            for link in links
            if link.link not in without
        ]
        seen = agent.interpret(given, time)
        said += seen.movements
        if seen.posture:
            rows.append((seen.posture.joints, truth))
    said = [movement for movement in (*said, *agent.finish().movements) if movement.end is not None]
    error = np.nanmean(point_errors_mm(station.arm, *np.swapaxes(rows, 0, 1))) if rows else np.nan
    return 100 * len(rows) / len(frames), error, 100 * np.mean([is_recognised(true, said) for true in labels])


def units_alone(station):
    def unsettled(describer, sights, answers, expected, step):
        posture, terms = settle(station.arm, sights, answers[0].joints, answers)
        return Posture(answers[0].joints, posture.covariance), terms

    return patch.object(link_describer.LinkDescriber, "_settle", unsettled)


def fit_alone(station):
    """The taught postures' mean and covariance stand in for the units' answer."""
    prior = station.perception.posture_prior
    answer = Posture(prior.mean, prior.covariance / link_describer.ROUTINE_WIDENING)
    return patch.object(LinkArsom, "lift", lambda *_: answer)


def print_parts(station, frames, labels, missing):
    print(f"| Path | All links | Without {', '.join(missing)} |\n|---|---|---|")

    def print_row(name):
        cells = [
            "{:.0f}% tracked, {:.1f} mm, {:.0f}%".format(*figures(station, frames, labels, one))
            for one in ((), missing)
        ]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)

    print_row("As shipped")
    for name, variant in (("The units alone", units_alone), ("The fit alone", fit_alone)):
        with variant(station):
            print_row(name)


def print_table_1(station, frames, labels, names):
    print("\n| Missing |", " | ".join(str(number + 1) for number in range(len(names))), "| Corrupted |")
    print("|---" * (len(names) + 2) + "|")
    pairs = set(combinations_with_replacement(names, 2))
    for number, name in enumerate(names, 1):
        cells = [
            f"{figures(station, frames, labels, (name, other))[2]:.0f}" if (name, other) in pairs else ""
            for other in names
        ]
        corrupted = figures(station, frames, labels, corrupted=name)[2]
        print(f"| {number} `{name}` |", " | ".join(cells), f"| {corrupted:.0f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("station", type=Path)
    parser.add_argument("video", type=Path, help="with its true joint log and labels beside it")
    parser.add_argument("--fps", type=float, default=10, help="the frames watched a second")
    parser.add_argument("--no-pairs", action="store_true", help="print only the first table")
    args = parser.parse_args()
    station, recording = load(args.station, args.video)
    agent = station.agent()
    frames = [
        (time, [replace(link, covariance_px=None) for link in agent.interpret(image, time).links], truth)
        for time, image, truth in logged_frames(recording, args.fps)
    ]
    seen = {link.link for _, links, _ in frames for link in links}
    names = [link.name for link in station.arm.links[1:] if link.name in seen]
    print(f"Each cell has the frames tracked, their error, and the share of {len(recording.labels)} movements.\n")
    print_parts(station, frames, recording.labels, names[-3:])
    if not args.no_pairs:
        print_table_1(station, frames, recording.labels, names)


if __name__ == "__main__":
    main()
