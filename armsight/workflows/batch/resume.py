"""Let a batch go on where it stopped: each run has a receipt that says what it was made from."""

import hashlib
import json
from contextlib import closing, suppress
from functools import lru_cache
from pathlib import Path

import numpy as np

from armsight.agent.run_format import is_complete_run
from armsight.agent.station import MODELS, Station
from armsight.errors import ArmsightError, OutputExistsError, option
from armsight.storage import check_vacant, write_atomically, write_into
from armsight.workflows.watch import OpenedEpisode

FORMAT_VERSION = 1
MARKER = "batch.json"
RECEIPT = "receipt.json"


def claim_batch_folder(out: Path) -> None:
    """Mark a folder as a batch's, unless it is one already. A folder of other things is refused."""
    check_vacant(out, MARKER, replace=True)
    marker = json.dumps({"kind": "batch", "version": FORMAT_VERSION}) + "\n"
    if not (out / MARKER).exists():
        write_atomically(out / MARKER, marker)
    elif (out / MARKER).read_bytes() != marker.encode():
        raise ArmsightError(
            f"{out / MARKER} is damaged, or is of a newer Armsight. Choose another {option('out')}, or upgrade."
        )


def station_digest(folder: Path) -> str:
    """Hash what a station has learned."""
    return hashlib.sha256((folder / MODELS).read_bytes()).hexdigest()


@lru_cache(maxsize=1)
def open_station(folder: Path, digest: str) -> Station:
    """Open a station once for all of a worker's jobs. Its digest tells it from an earlier one in that folder."""
    return Station.open(folder)


def input_digest(episode: OpenedEpisode, station: str, stills: bool, video: bool, **extras: object) -> str:
    """Hash what a run is made from. Paths and dates are left out, so that a data set may move or grow."""
    digest = hashlib.sha256("".join(f"{name}={value}" for name, value in extras.items() if value).encode())
    for footage in episode.footages.values():
        digest.update(repr((station, stills, video, footage.count, footage.duration, footage.is_stills)).encode())
        for start in (0.0, (footage.duration or 0.0) / 2):
            with closing(footage.frames(start)) as frames:
                digest.update(next((frame.image.tobytes() for frame in frames), b""))
    if episode.log is not None:
        digest.update(np.column_stack([np.asarray(episode.log.times), episode.log.joints]).tobytes())
    return digest.hexdigest()


def note_intent(run: Path, digest: str) -> None:
    """Note what a new run will be made from. It stands in for the receipt if the batch ends just before that."""
    if not is_complete_run(run):
        write_atomically(_intent_file(run), digest)


def write_receipt(run: Path, digest: str) -> None:
    """Note a run's `input_digest` in its folder."""
    write_into(run, RECEIPT, json.dumps({"made_from": digest}) + "\n")
    _intent_file(run).unlink(missing_ok=True)


def check_receipt(run: Path, digest: str) -> None:
    """Refuse to keep a run that was made from other input."""
    with suppress(FileNotFoundError):
        if not (run / RECEIPT).exists() and _intent_file(run).read_bytes() == digest.encode():
            write_receipt(run, digest)
    with suppress(OSError, ValueError, KeyError, TypeError):
        if json.loads((run / RECEIPT).read_bytes())["made_from"] == digest:
            return
    raise OutputExistsError(
        f"{run} was made from another recording, log, station or options. "
        f"Choose another {option('out')}, or pass {option('replace', True)}.",
        run,
    )


def _intent_file(run: Path) -> Path:
    return run.with_name(f".{run.name}.intent")
