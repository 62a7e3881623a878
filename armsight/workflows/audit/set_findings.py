"""The findings of a whole data set: its zeros, its delay, its cameras' places, and whatever all episodes share."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from armsight.agent.audit_format import AuditedEpisode, AuditedPlacement, AuditFinding, JointReading
from armsight.geometry.arm import Arm
from armsight.values import Array
from armsight.workflows.audit.checks.wording import say_camera, say_list, say_size, sentence
from armsight.workflows.audit.judging import concluded
from armsight.workflows.audit.placements import is_few

_IN_STEP_S = 0.02
"""A shorter delay is less than the tracker's own lag."""
_OTHER_DELAY_S = 0.09
_OTHER_ZERO = np.radians(5)
"""Placements that differ by less have one delay, and one zero."""
_NEARLY_ALL = 0.8
_NEVER_SHARED = {("log", "frozen"), ("log", "unreadable"), ("video", "unreadable")}
"""An episode with one of these is of no use, however common it is."""
_LEAVES_UNCHECKED = {("log", "mismatch"), ("log", "units"), ("log", "order"), ("camera", "moving")}

_Key = tuple[str, str, tuple[str, ...], str]


def zeros_finding(arm: Arm, sentences: Sequence[str], wrong_zeros: Array | None = None) -> AuditFinding:
    """Say how the logs differ from the URDF: in a `LogReading`'s sentences, and by the zeros that it leaves wrong."""
    named = {name: [one for one in sentences if name in one.rstrip(".").split()] for name in arm.joint_names}
    lines = [one for one in sentences if one.startswith("The joint log") or any(one in own for own in named.values())]
    wrong = [] if wrong_zeros is None else [index for index, zero in enumerate(wrong_zeros) if zero]
    for index in wrong:
        assert wrong_zeros is not None
        lines = [line.replace(", and needs no correction", "") for line in lines]
        words = f"{say_size(arm.joints[index], wrong_zeros[index])} {'high' if wrong_zeros[index] > 0 else 'low'}"
        lines.append(f"{arm.joint_names[index]} reads {words} throughout, against what the station was taught.")
    joints = tuple(name for index, name in enumerate(arm.joint_names) if named[name] or index in wrong)
    message = " ".join(lines) or "The joint log has the URDF's angles, and needs no correction."
    return AuditFinding(kind="encoder", nature="zeros", message=message, joints=joints)


def delay_finding(delay: float) -> AuditFinding:
    """Say how late the logs usually are."""
    if abs(delay) < _IN_STEP_S:
        nature = "in step"
        message = f"The log is in step with the pictures, to within {1000 * _IN_STEP_S:.0f} ms."
    else:
        nature = "late" if delay > 0 else "early"
        order = "behind" if delay > 0 else "ahead of"
        message = f"The log usually runs {1000 * abs(delay):.0f} ms {order} the pictures."
    return AuditFinding(kind="delay", nature=nature, message=message, size=round(delay, 3), unit="s")


def other_placements(arm: Arm, main: AuditedPlacement, others: Iterable[AuditedPlacement]) -> list[AuditFinding]:
    """Name the placements with a station whose delay or zeros are not those of the largest."""
    findings = []
    for other in others:
        where = f"In the {other.episodes} episodes of placement {other.number}, from episode {other.first_episode}"
        if other.delay_s is not None and abs(other.delay_s - (main.delay_s or 0)) > _OTHER_DELAY_S:
            finding = delay_finding(other.delay_s)
            findings.append(replace(finding, nature="differs", message=f"{where}, t{finding.message[1:]}"))
        pairs = list(zip(main.reading, other.reading, strict=True))
        joints = tuple(pairs[index][0].joint for index in arm.chain_joints if _differ(*pairs[index]))
        if joints:
            message = f"{where}, the log has other zeros or signs for {say_list(joints)}."
            findings.append(AuditFinding(kind="encoder", nature="differs", message=message, joints=joints))
    return findings


def moved_finding(placements: Sequence[AuditedPlacement], first_move: AuditFinding | None) -> list[AuditFinding]:
    """Say where the cameras move, if the data set has several placements that are no strays."""
    if len(placements) < 2:
        return []
    starts = say_list([placement.first_episode for placement in placements[1:]])
    if len(placements) > 2:
        message = f"The episodes are filmed from {len(placements)} placements. New ones begin at episodes {starts}."
        return [AuditFinding(kind="camera", nature="placements", message=message, size=len(placements))]
    finding = first_move or AuditFinding(kind="camera", nature="", message="")
    change = f"moved by {finding.size:.0f} px" if finding.size else "shows another view"
    first, second = (placement.episodes for placement in placements)
    message = (
        f"{sentence(say_camera(finding.camera))} {change} at episode {starts}. "
        f"The first placement has {first} of the episodes, and the second {second}."
    )
    return [replace(finding, nature="placements", message=message)]


class SharedFindings:
    """Counts the episodes' findings, and makes those that hold for nearly all of them the data set's."""

    def __init__(self) -> None:
        self._counts: Counter[_Key] = Counter()
        self._examples: dict[_Key, tuple[int | str, AuditFinding]] = {}
        self._total = 0
        self._judged = 0

    def count(self, record: AuditedEpisode) -> None:
        """Take one episode."""
        self._total += 1
        self._judged += record.verdict != "unchecked"
        for key, finding in {_key(finding): finding for finding in record.findings}.items():
            self._counts[key] += 1
            self._examples.setdefault(key, (record.episode, finding))

    def findings(self) -> list[AuditFinding]:
        """List the shared findings, each with one episode's words and evidence."""
        shared = []
        for key, (episode, finding) in self._examples.items():
            if self._is_shared(key):
                lead = f"This holds for {self._counts[key]} of {self._total} episodes, such as episode {episode}:"
                shared.append(replace(finding, message=f"{lead} {finding.message}"))
        return shared

    def without_shared(self, record: AuditedEpisode) -> AuditedEpisode:
        """Take the shared findings from an episode, once all have been counted."""
        shared = [finding for finding in record.findings if self._is_shared(_key(finding))]
        if not shared:
            return record
        record = replace(record, findings=tuple(finding for finding in record.findings if finding not in shared))
        for finding in shared:
            if (finding.kind, finding.nature) in _LEAVES_UNCHECKED:
                record = replace(record, checked_share=0.0, reason=f"As in most episodes: {finding.message}")
        return concluded(record)

    def _is_shared(self, key: _Key) -> bool:
        count = self._counts[key]
        if count < 2 or key[:2] in _NEVER_SHARED:
            return False
        if key[:2] in _LEAVES_UNCHECKED:
            return 2 * count > self._total
        if key[0] == "camera" and key[1] in ("moved", "zoomed", "base"):
            return not is_few(count, self._total, self._total - count)
        return count >= _NEARLY_ALL * self._judged and 2 * count > self._total


def _key(finding: AuditFinding) -> _Key:
    return finding.kind, finding.nature, finding.joints, finding.camera


def _differ(one: JointReading, other: JointReading) -> bool:
    return one.gain * other.gain < 0 or abs(np.angle(np.exp(1j * (one.offset - other.offset)))) > _OTHER_ZERO
