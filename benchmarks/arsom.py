"""The ARSOM on a station's own tracking: its one-step prediction error, its frame-rate invariance and its cost."""

import argparse
import time
from pathlib import Path

import numpy as np
from trial import point_errors_mm

from armsight.agent.station import Station
from armsight.description.describer import Describer
from armsight.geometry.arm import Arm
from armsight.recordings.recording import Recording, load_recordings
from armsight.values import Interpretation

RATES = (15, 10, 5)


def prediction_errors(arm: Arm, recording: Recording, frames: list[Interpretation]) -> list[str]:
    """Measure three predictions of the next posture, and then the posture itself, wherever two tracked frames lead."""
    times = np.array([frame.time for frame in frames])
    nothing = np.full(len(arm.joints), np.nan)
    seen = np.array([frame.posture.joints if frame.posture else nothing for frame in frames])
    predicted = np.array([nothing if frame.prediction is None else frame.prediction for frame in frames])
    guesses = [predicted[1:-1], seen[1:-1], seen[1:-1] + arm.difference(seen[1:-1], seen[:-2]), seen[2:]]
    truth = recording.log.at(times[2:])
    usable = np.isfinite([truth, *guesses]).all(axis=(0, 2))
    errors = [point_errors_mm(arm, guess[usable], truth[usable]) for guess in guesses]
    return [f"{error[:, -1].mean():.1f} / {error.mean():.1f}" for error in errors]


def describe(station: Station, frames: list[Interpretation]) -> tuple[list[str], float]:
    """The sequence of predicates for these frames' postures, and the milliseconds of CPU that each frame took."""
    assert station.arsom is not None
    describer = Describer(station.arsom, station.arm)
    movements = []
    began = time.process_time()
    for frame in frames:
        describer.predict(frame.time)
        movements += describer.observe(frame.time, frame.posture).movements
    cost_ms = 1000 * (time.process_time() - began) / len(frames)
    return [m.predicate for m in (*movements, *describer.finish()) if m.end is not None], cost_ms


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("station", type=Path)
    parser.add_argument("recordings", type=Path, nargs="+", help="videos, each with its true joint log beside it")
    args = parser.parse_args()
    station = Station.open(args.station)
    print("Errors in mm, as tool / mean of the moving joint origins and the tool.\n")
    print("| Recording | fps | ARSOM | Last posture | Last velocity | After the frame | ms a frame | Same words at |")
    print("|---" * 8 + "|")
    for recording in load_recordings(args.recordings, station.arm):
        agent = station.agent()
        frames = [agent.interpret(frame.image, frame.time) for frame in recording.footage.frames()]
        fps = (len(frames) - 1) / frames[-1].time
        words, cost_ms = describe(station, frames)
        strides = sorted({round(fps / rate) for rate in RATES if round(fps / rate) > 1})
        same = [f"{fps / n:.3g} fps: {'yes' if describe(station, frames[::n])[0] == words else 'no'}" for n in strides]
        cells = [recording.name, f"{fps:.0f}", *prediction_errors(station.arm, recording, frames), f"{cost_ms:.2f}"]
        print("| " + " | ".join([*cells, ", ".join(same) or "-"]) + " |")


if __name__ == "__main__":
    main()
