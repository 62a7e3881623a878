"""The state of the tracking and of the faults, as the statuses of ROS's diagnostics."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from enum import IntEnum

from armsight.values import Fault, Interpretation, Movement

_FAULT_KINDS = ("encoder", "arm", "camera", "delay", "log")


class Level(IntEnum):
    """The levels of a `diagnostic_msgs/DiagnosticStatus`."""

    OK = 0
    WARN = 1
    ERROR = 2
    STALE = 3


@dataclass(frozen=True)
class Diagnostic:
    """One status. Two are equal if only their values differ, which is not worth a message of its own."""

    name: str
    level: Level
    message: str
    values: Mapping[str, object] = field(default_factory=dict, compare=False)


def diagnose(seen: Interpretation | None, faults: Collection[Fault], problem: str = "") -> list[Diagnostic]:
    """Make a status for the tracking, and one for each kind of fault. Their names never change, as monitors expect.

    Args:
        seen: The newest interpretation, or None if there is no recent one.
        faults: Those that are open.
        problem: Why there is no interpretation.
    """
    if seen is None:
        tracking = Diagnostic("armsight: tracking", Level.STALE, problem)
    elif seen.status == "lost":
        tracking = Diagnostic("armsight: tracking", Level.WARN, seen.reason)
    else:
        values = {"predicate": seen.predicate, "confidence": round(seen.confidence, 2)}
        tracking = Diagnostic("armsight: tracking", Level.OK, "The arm is seen.", values)
    return [tracking, *(_of_kind(kind, seen, faults) for kind in _FAULT_KINDS)]


def movement_status(movement: Movement) -> Diagnostic:
    """Describe a movement, since no standard message is made for a named span of time."""
    values = {
        "start": round(movement.start, 6),
        "end": None if movement.end is None else round(movement.end, 6),
        "confidence": round(movement.confidence, 2),
        "holding": movement.holding,
        "novelty": movement.novelty,
    }
    return Diagnostic(movement.predicate, Level.OK, "begun" if movement.end is None else "ended", values)


def _of_kind(kind: str, seen: Interpretation | None, faults: Collection[Fault]) -> Diagnostic:
    name = f"armsight: {kind}"
    own = [fault for fault in faults if fault.kind == kind]
    if own:
        values: dict[str, object] = {}
        for fault in own:
            about = {"nature": fault.nature, "joints": " ".join(fault.joints), "camera": fault.camera or None}
            about |= {"size": f"{fault.size:.4g} {fault.unit}".strip()}
            values |= {f"fault {fault.id} {key}": value for key, value in about.items()}
        level = Level.ERROR if own[0].is_alarm else Level.WARN
        return Diagnostic(name, level, " ".join(fault.message for fault in own), values)
    if seen is None or seen.status == "lost":
        return Diagnostic(name, Level.STALE, "Not checked, since the arm is not seen.")
    if kind != "camera" and seen.encoders is None:
        return Diagnostic(name, Level.STALE, "Not checked, since there are no joint states for this frame.")
    unchecked = {"unchecked joints": " ".join(seen.unchecked)} if kind == "encoder" else {}
    return Diagnostic(name, Level.OK, "No fault.", unchecked)
