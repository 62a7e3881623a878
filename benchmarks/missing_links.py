"""The paper's Table 1 in full: recognition with each link, and each pair of links, withheld or corrupted.

A withheld link has no snake, so nothing of it reaches the chain fit or the ARSOM. A corrupted link is displaced in the
picture itself, by up to 2% of the picture's width and anew in every frame, so that its snake is drawn to a wrong place.
"""

import argparse
from itertools import combinations_with_replacement
from pathlib import Path

import numpy as np
from trial import load, logged_frames, trial

from armsight.geometry.raster import link_image


def displaced(station, frames, link):
    rng, reach = np.random.default_rng(0), station.camera.width // 50
    background = station.perception.camera_model.background.image
    scale = station.perception.camera_model.rectifier.scale
    for time, image, truth in frames:
        rows, columns = np.nonzero(link_image(station.arm, station.camera, truth) == link)
        down, across = rng.integers(-reach, reach + 1, 2)
        spoiled = image.copy()
        spoiled[rows, columns] = background[(rows * scale).astype(int), (columns * scale).astype(int)]
        moved = (rows + down).clip(0, image.shape[0] - 1), (columns + across).clip(0, image.shape[1] - 1)
        spoiled[moved] = image[rows, columns]
        yield time, spoiled, truth


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("station", type=Path)
    parser.add_argument("video", type=Path, help="with its true joint log and labels beside it")
    parser.add_argument("--fps", type=float, default=10, help="the frames watched a second")
    args = parser.parse_args()
    station, recording = load(args.station, args.video)
    chain, frames = station.arm.chain, list(logged_frames(recording, args.fps))

    def recognition(frames, withheld=()):
        names = [station.arm.links[link].name for link in withheld]
        return f"{trial(station, frames, recording.labels, withheld=names).recognised_pct:.0f}"

    print(f"With all links, {recognition(frames)}% of {len(recording.labels)} movements are recognised.\n")
    print("| Withheld |", " | ".join(str(n + 1) for n in range(len(chain))), "| Corrupted |")
    print("|---" * (len(chain) + 2) + "|")
    pairs = set(combinations_with_replacement(chain, 2))
    for number, link in enumerate(chain, 1):
        cells = [recognition(frames, {link, other}) if (link, other) in pairs else "" for other in chain]
        print(f"| {number} |", " | ".join(cells), f"| {recognition(displaced(station, frames, link))} |", flush=True)


if __name__ == "__main__":
    main()
