"""An operator's corrected movements, kept in the run's folder beside those that the agent found."""

import json
from dataclasses import asdict

from armsight.agent.run_reader import Run
from armsight.agent.run_text import parse_movement
from armsight.errors import ArmsightError
from armsight.storage import check_format_version, write_atomically
from armsight.values import Movement

FORMAT_VERSION = 1
CORRECTIONS = "corrections.json"


def save_corrections(run: Run, movements: list[Movement]) -> None:
    """Keep the movements with the run."""
    stored = {"version": FORMAT_VERSION, "recording": _recording(run), "movements": list(map(asdict, movements))}
    write_atomically(run.folder / CORRECTIONS, json.dumps(stored, indent=2, ensure_ascii=False) + "\n")


def load_corrections(run: Run) -> list[Movement] | None:
    """Return the movements that were kept with the run, if any.

    Raises:
        ArmsightError: The file is damaged or newer, or a run of another recording has taken the folder since.
    """
    path = run.folder / CORRECTIONS
    if not path.is_file():
        return None
    try:
        stored = json.loads(path.read_bytes())
        check_format_version(path, stored["version"], FORMAT_VERSION)
        if stored["recording"] != _recording(run):
            raise ArmsightError(f"{path} corrects another recording, so it is not shown. Move it away.")
        return sorted(map(parse_movement, stored["movements"]), key=lambda movement: movement.start)
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise ArmsightError(f"{path} is damaged, so it is not shown. Mend it, or move it away.") from error


def _recording(run: Run) -> list[object]:
    """Return what tells the run's recording from another, even if it has moved."""
    return [run.header.source_bytes, run.header.episodes, len(run)]
