"""What Armsight makes of a joint log."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from armsight.errors import ArmsightError
from armsight.geometry.arm import Arm
from armsight.recordings.joint_log import read_raw
from armsight.recordings.joint_log.clocks import on_clock
from armsight.recordings.joint_log.correction import Convention
from armsight.recordings.joint_log.first_reading import read_first
from armsight.recordings.joint_log.log import JointLog
from armsight.recordings.joint_log.log_reading import LogReading
from armsight.recordings.joint_log.mapping import read_mapping
from armsight.recordings.joint_log.plausibility import margins
from armsight.recordings.options import ReadOptions
from armsight.values import Array
from armsight.workflows.inspection.wording import Facts, Say, counted, joint_span, table


def inspect_log(path: Path, arm: Arm | None, options: ReadOptions, say: Say, episode: int | None = None) -> Facts:
    """Tell a log's times and joints as teach first reads them, or without an arm, its own columns."""
    mapping = read_mapping(options.mapping, options.arm)
    raw = read_raw(path, mapping, options.joint_topic, episode)
    if not raw.columns:
        raise ArmsightError(f"{raw.source} holds no joint's position. Give a log with a column for each joint.")
    if arm is None:
        log = on_clock(raw, np.column_stack([*raw.columns.values()]), mapping)
        say(f"{raw.source} is a joint log of {extent(log)}.")
        say(table(("column", "values"), list(zip(raw.columns, map(_own_span, log.joints.T), strict=True))))
        say("Give --robot to see which joint each column is taken for, and in what unit.")
        return {"kind": "log", "rows": rows(log.times, list(raw.columns), log.joints)}
    first = read_first([raw], arm, mapping)
    [log] = first.logs
    say(f"{raw.source} is a joint log of {extent(log)}.")
    facts = tell_joints(arm, log.joints, first.reading, first.conventions, say)
    return {"kind": "log", **facts, "rows": rows(log.times, arm.joint_names, logged(log.joints, first.unlogged))}


def extent(log: JointLog) -> str:
    """Tell how many rows a log has, over what time, and with what gaps."""
    count = counted(len(log.joints), "row")
    if log.times is None:
        return f"{count} without times, so it needs a row for each frame"
    if not log.step:
        return count
    steps = np.diff(log.times)
    gaps = steps[steps > log.series.longest_step]
    lacking = f", with {counted(len(gaps), 'gap')} of up to {gaps.max():.2f} s" if len(gaps) else ""
    return f"{count} from {log.times[0]:z.2f} to {log.times[-1]:z.2f} s, {1 / log.step:.4g} a second{lacking}"


def tell_joints(arm: Arm, joints: Array, reading: LogReading, conventions: Sequence[Convention], say: Say) -> Facts:
    """Tell where each joint comes from, how far it goes, and in what convention that is."""
    lowest = np.fmin.reduce(joints)
    highest = np.fmax.reduce(joints)
    is_outside = (lowest < arm.lower - margins(arm)) | (highest > arm.upper + margins(arm))
    cells = []
    for index, (joint, source) in enumerate(zip(arm.joints, reading.found, strict=True)):
        limits = joint_span(joint, joint.lower, joint.upper)
        if source.is_lacking:
            cells.append((joint.name, "(not logged)", "", limits))
        else:
            span = joint_span(joint, lowest[index], highest[index])
            cells.append((joint.name, source.column or "(fixed)", span, limits))
    say(table(("joint", "column", "goes from", "limits"), cells))
    for sentence in reading.sentences:
        say(sentence)
    names = [convention.name for convention in conventions]
    others = f" It could also be in {', or in '.join(names[1:])}." if names[1:] else ""
    say(f"The log is taken to be in {names[0]}.{others}")
    say("Teach will check its units, signs and zeros against the pictures.")
    if is_outside.any():
        outside = ", ".join(np.array(arm.joint_names)[is_outside])
        say(
            f"Read so, the log goes well beyond the limits of {outside}. A zero or a sign differs, or --robot is wrong."
        )
    return {
        "convention": names[0],
        "columns": {name: source.column for name, source in zip(arm.joint_names, reading.found, strict=True)},
    }


def logged(joints: Array, unlogged: Sequence[int]) -> Array:
    """Blank the joints that the log lacks, which the readers put at rest."""
    return np.where(np.isin(np.arange(joints.shape[1]), unlogged), np.nan, joints)


def rows(times: Array | None, names: Sequence[str], values: Array) -> Iterator[Facts]:
    """Yield each row with its `time`, and None for what is not known. Only --json asks for them."""
    for index, row in enumerate(values):
        known = [value if math.isfinite(value) else None for value in row.tolist()]
        yield {"time": None if times is None else float(times[index]), **dict(zip(names, known, strict=True))}


def _own_span(values: Array) -> str:
    known = values[np.isfinite(values)]
    return f"{known.min():.5g} to {known.max():.5g}" if len(known) else "no numbers"
