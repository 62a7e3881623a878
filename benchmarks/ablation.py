"""Switch off one part at a time, and see what it was worth. The station is not taught again.

The second row changes nothing but the frame at which watching starts. A part matters only if it changes more than that.
"""

import argparse
from collections import defaultdict
from collections.abc import Callable
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
from missing_links import displaced
from trial import Outcome, load, logged_frames, trial

from armsight.agent.station import Station
from armsight.description.arsom import TAPS, Arsom
from armsight.description.training.default_labels import NARROW, default_predicates
from armsight.perception.snakes import chain_fit, vote

LATE_START = "As shipped, started a frame later"


@contextmanager
def rigid_snakes(station):
    """No snake can leave its link's outline."""
    with patch.multiple(chain_fit, SLACK_PX=1e-3, COARSE_SLACK=0):
        yield station


def no_edge_term(station):
    """The region term alone scores the lines. Its network still has the edge's slope among its inputs."""
    first, *others = station.cameras
    scorer = replace(first.perception.camera_model.line_scorer, edge_weight=0.0)
    first = replace(first, perception=first.perception.with_camera_parts(line_scorer=scorer))
    return nullcontext(replace(station, cameras=(first, *others)))


@contextmanager
def no_vote(station):
    """The 2D link estimates have no part in the chain fit."""
    with patch.object(vote, "CLEAR_DISSENT", np.inf):
        yield station


def with_arsom(station, **changes):
    return nullcontext(replace(station, arsom=replace(station.arsom, **changes)))


def one_filter(station):
    """All units predict the next frame with their mean filter."""
    weights = station.arsom.weights.copy()
    weights[:, -TAPS:] = weights[:, -TAPS:].mean(axis=0)
    innovations = np.broadcast_to(station.arsom.innovations.mean(axis=0), station.arsom.innovations.shape)
    return with_arsom(station, weights=weights, innovations=innovations)


@contextmanager
def rule_for_words(station):
    """The rule that labels the teaching logs names each window. The decoder stays."""
    classify = Arsom.classify

    def by_rule(arsom, windows):
        wide = np.pad(windows, ((0, 0), (NARROW.start, NARROW.start), (0, 0)), "reflect", reflect_type="odd")
        words = default_predicates(wide, is_programmed=True)
        return classify(arsom, windows)[0], 1.0 * (words[:, None] == np.array(arsom.labels))

    with patch.object(Arsom, "classify", by_rule):
        yield station


VARIANTS: dict[str, Callable[[Station], AbstractContextManager[Station]]] = {
    "As shipped": nullcontext,
    LATE_START: nullcontext,
    "Rigid snakes": rigid_snakes,
    "No edge term": no_edge_term,
    "No vote of the links": no_vote,
    "No link units": partial(with_arsom, path_units=None),
    "No forecast through a loss": partial(with_arsom, forecaster=None),
    "One filter for the next frame": one_filter,
    "The labelling rule in place of the map": rule_for_words,
}


def print_row(name: str, outcomes: list[Outcome], label_counts: list[int]) -> None:
    """Print the means over the videos, and the sum of their movements."""
    figures = [(one.tracked_pct, one.error_mm, one.gripper_pct, one.covered_pct.mean()) for one in outcomes]
    tracked, error, gripper, covered = np.mean(figures, axis=0)
    recognised = np.nansum(np.multiply([one.recognised_pct / 100 for one in outcomes], label_counts))
    print(f"| {name} | {tracked:.1f} | {error:.2f} | {gripper:.1f} | {covered:.0f} | {recognised:.0f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("station", type=Path)
    parser.add_argument("videos", type=Path, nargs="+", help="with their true joint logs and labels beside them")
    parser.add_argument("--fps", type=float, help="the frames watched a second; by default, all")
    parser.add_argument("--corrupt", type=int, metavar="N", help="displace the chain's Nth link in every frame")
    parser.add_argument("--withhold", nargs="+", default=(), metavar="LINK", help="give these links no snake")
    parser.add_argument("--free-zeros", action="store_true", help="take a constant out of each arm joint's error")
    parser.add_argument("--only", nargs="+", choices=list(VARIANTS), default=list(VARIANTS), metavar="VARIANT")
    args = parser.parse_args()
    outcomes = defaultdict(list)
    label_counts = []
    for video in args.videos:
        station, recording = load(args.station, video)
        frames = logged_frames(recording, args.fps)
        frames = list(displaced(station, frames, station.arm.chain[args.corrupt - 1]) if args.corrupt else frames)
        label_counts.append(len(recording.labels))
        for name in args.only:
            with VARIANTS[name](station) as varied:
                watched = frames[1:] if name == LATE_START else frames
                outcomes[name].append(trial(varied, watched, recording.labels, args.free_zeros, withheld=args.withhold))
    print(
        "| Variant | Tracked, % | Error, mm | Gripper, % | Within two deviations, % |"
        f" Movements of {sum(label_counts)} |\n|---|---|---|---|---|---|"
    )
    for name in args.only:
        print_row(name, outcomes[name], label_counts)


if __name__ == "__main__":
    main()
