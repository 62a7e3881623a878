"""Write joint logs as CSV."""

import csv
import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from armsight.recordings.text.tables import as_text
from armsight.storage import write_atomically


def write_joint_log(path: Path, names: Sequence[str], times: ArrayLike | None, joints: ArrayLike) -> None:
    """Write Armsight's own layout: `time`, unless there is none, and then a column for each joint."""
    header = io.StringIO()
    csv.writer(header, lineterminator="\n").writerow([*([] if times is None else ["time"]), *map(as_text, names)])
    write_atomically(Path(path), header.getvalue() + joint_rows(times, joints))


def joint_rows(times: ArrayLike | None, joints: ArrayLike) -> str:
    """Format the lines of `write_joint_log` that follow its header."""
    rows = np.asarray(joints, float) if times is None else np.column_stack([np.asarray(times), np.asarray(joints)])
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerows(["" if np.isnan(value) else f"{value:.6f}" for value in row] for row in rows.tolist())
    return text.getvalue()
