"""Predicate and fault events as messages."""

from typing import Any

from armsight.service.messages.clock import duration, optional_seconds, seconds, timestamp
from armsight.service.records import FaultEvent, PredicateEvent
from armsight.service.stubs import events_pb2 as pb
from armsight.values import Fault, Holding, Movement

LOG_ID_HEADER = "armsight-log-id"
AFTER_HEADER = "armsight-after-sequence"
_HOLDINGS: dict[Holding, Any] = {"unknown": pb.HOLDING_UNSPECIFIED, "yes": pb.HOLDING_YES, "no": pb.HOLDING_NO}
_HOLDINGS_BY_NUMBER = {number: word for word, number in _HOLDINGS.items()}


def encode_predicate_event(event: PredicateEvent) -> pb.PredicateEvent:
    """Make a predicate event's message."""
    movement = event.movement
    return pb.PredicateEvent(
        predicate=movement.predicate,
        confidence=movement.confidence,
        novelty=movement.novelty,
        holding=_HOLDINGS[movement.holding],
        **_common_fields(event, movement),
    )


def decode_predicate_event(message: pb.PredicateEvent) -> PredicateEvent:
    """Read a predicate event from its message."""
    start = seconds(message.start_time)
    end = optional_seconds(message, "end_time")
    novelty = message.novelty if message.HasField("novelty") else None
    holding = _HOLDINGS_BY_NUMBER.get(message.holding, "unknown")
    movement = Movement(message.predicate, start, end, message.confidence, novelty, holding)
    return PredicateEvent(message.sequence, movement, message.phase == pb.PHASE_INTERRUPTED)


def encode_fault_event(event: FaultEvent) -> pb.FaultEvent:
    """Make a fault event's message."""
    fault = event.fault
    return pb.FaultEvent(
        id=fault.id,
        kind=fault.kind,
        nature=fault.nature,
        joints=fault.joints,
        raised_time=timestamp(fault.raised),
        size=fault.size,
        size_unit=fault.unit,
        message=fault.message,
        camera=fault.camera,
        **_common_fields(event, fault),
    )


def decode_fault_event(message: pb.FaultEvent) -> FaultEvent:
    """Read a fault event from its message."""
    fault = Fault(
        id=message.id,
        kind=message.kind,
        nature=message.nature,
        joints=tuple(message.joints),
        start=seconds(message.start_time),
        raised=seconds(message.raised_time),
        end=optional_seconds(message, "end_time"),
        size=message.size,
        unit=message.size_unit,
        message=message.message,
        camera=message.camera,
    )
    return FaultEvent(message.sequence, fault, message.phase == pb.PHASE_INTERRUPTED)


def _common_fields(event: PredicateEvent | FaultEvent, span: Movement | Fault) -> dict[str, Any]:
    return {
        "sequence": event.sequence,
        "phase": f"PHASE_{event.phase.upper()}",
        "start_time": timestamp(span.start),
        "end_time": timestamp(span.end),
        "duration": duration(None if span.end is None else span.end - span.start),
    }
