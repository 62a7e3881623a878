"""Make a finding's evidence: the frame that shows it best, with the logged and the seen outline, and a plot of both."""

from collections.abc import Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.ndimage import median_filter

from armsight.agent.audit_format import EVIDENCE, AuditFinding, FindingEvidence
from armsight.agent.faults.comparison import small_parts
from armsight.calibration.observations.survey import spread
from armsight.errors import ArmsightError
from armsight.geometry.arm import Arm, joint_units
from armsight.geometry.camera import Camera
from armsight.recordings.episodes import Episode
from armsight.recordings.footage.base import Footage
from armsight.storage import write_atomically
from armsight.values import Array
from armsight.visualization.report.audit_pictures import evidence_picture
from armsight.workflows.audit.backdrops import Backdrops
from armsight.workflows.audit.checks.pairing import Pairing
from armsight.workflows.audit.setting import AuditSetting

_PLOTTED_POINTS = 160
_STEADY_FRAMES = 7
"""The frame that is shown is the worst of a stretch, and not one slip of the tracker."""


@dataclass(frozen=True, kw_only=True)
class EvidenceMaker:
    """Gathers the evidence of one episode."""

    setting: AuditSetting
    episode: Episode
    cameras: Mapping[str, Camera]
    """Those whose poses are known, by their names in the episode."""
    pairing: Pairing
    logged: Array
    """Each frame's joints as a user of the data set would take them: at the usual delay, with the usual zeros."""
    usual_backdrops: Backdrops

    @property
    def arm(self) -> Arm:
        """The arm."""
        return self.pairing.arm

    @cached_property
    def footages(self) -> Mapping[str, Footage]:
        """The episode's cameras, opened once there is something to show."""
        return self.episode.footages(self.setting.options)

    def with_evidence(self, finding: AuditFinding, label: object) -> AuditFinding:
        """Draw the picture of a finding into the audit's folder, under the episode's name and this label."""
        camera = finding.camera if finding.camera in self.footages else next(iter(self.cameras or self.footages))
        frame = self._clearest_frame(finding)
        time = float(self.pairing.times[frame])
        image = _image_at(self.footages[camera], time)
        if image is None or finding.nature == "unreadable":
            return finding
        postures = {"logged": self.logged[frame], "seen": self.pairing.seen[frame]}
        postures["logged"] = np.where(np.isnan(self.logged).all(axis=0), postures["seen"], postures["logged"])
        postures = {word: joints for word, joints in postures.items() if np.isfinite(joints).all()}
        if finding.kind == "video":  # What was seen then is stale, or another camera's.
            postures.pop("seen", None)
        backdrop = self.usual_backdrops.get(camera) if finding.kind == "camera" else None
        if backdrop is not None or camera not in self.cameras:
            postures = {}
        usual_view = None if backdrop is None else backdrop.picture
        picture = evidence_picture(image, self.arm, self.cameras.get(camera), postures, usual_view)
        path = f"{EVIDENCE}/{self.episode.name}-{label}.jpg"
        write_atomically(self.setting.out / path, picture)
        evidence = FindingEvidence(picture=path, time=time, drawn=("usual view",) if backdrop else tuple(postures))
        return replace(finding, evidence=evidence if finding.kind == "camera" else self._plotted(evidence, finding))

    def _clearest_frame(self, finding: AuditFinding) -> int:
        pairing = self.pairing
        is_within = _within(finding, pairing.times)
        if finding.joints:
            apart = np.abs(pairing.errors(self.logged)[:, self.arm.joint_names.index(finding.joints[0])])
        else:
            apart = pairing.gaps(self.logged)
        if (finding.kind, finding.nature) == ("video", "frozen") and is_within.any():
            apart = pairing.apart(self.logged, self.logged[[is_within.argmax()] * len(self.logged)])
        if finding.nature in ("offset", "zeros"):  # These hold in any frame, so show one that is seen well.
            doubts = (pairing.stds / joint_units(self.arm)).sum(axis=1)
            apart = -np.nan_to_num(doubts * (np.sqrt(apart) if finding.nature == "zeros" else 1), nan=np.inf)
        steady = median_filter(np.nan_to_num(apart, nan=0.0, neginf=-1e9), _STEADY_FRAMES, mode="nearest")
        frames = np.flatnonzero(is_within) if is_within.any() else np.arange(len(steady))
        return int(frames[steady[frames].argmax()] if np.ptp(steady[frames]) else frames[len(frames) // 2])

    def _plotted(self, evidence: FindingEvidence, finding: AuditFinding) -> FindingEvidence:
        pairing = self.pairing
        joint = self.arm.joint_names.index(finding.joints[0]) if len(finding.joints) == 1 else self._telling(finding)
        frames = spread(len(pairing.times), _PLOTTED_POINTS)
        seen = pairing.seen[frames, joint]
        logged = self.logged[frames, joint]
        logged = np.where(np.isnan(seen), logged, seen + pairing.errors(self.logged)[frames, joint])
        return replace(
            evidence,
            joint=self.arm.joint_names[joint],
            unit="m" if self.arm.slides[joint] else "rad",
            times=tuple(pairing.times[frames].round(3).tolist()),
            logged=_with_nulls(logged),
            seen=_with_nulls(seen),
        )

    def _telling(self, finding: AuditFinding) -> int:
        """Choose the joint that disagrees most for its std, or else the one whose reading moves most."""
        is_within = _within(finding, self.pairing.times)
        errors = np.ma.masked_invalid(np.abs(self.pairing.errors(self.logged)) / np.sqrt(self.pairing.stds))
        motions = np.ma.masked_invalid(self.logged / joint_units(self.arm))[is_within].std(axis=0)
        scores = errors[is_within].mean(axis=0) if finding.kind != "video" and errors.count() else motions
        return int((np.ma.filled(scores, 0) * ~small_parts(self.arm)).argmax())


def _within(finding: AuditFinding, times: Array) -> Array:
    return (times >= (finding.start or 0)) & (times <= (np.inf if finding.end is None else finding.end))


def _image_at(footage: Footage, time: float) -> Array | None:
    with suppress(ArmsightError), closing(footage.frames(time - 1e-3)) as frames:
        return next((frame.image for frame in frames), None)
    return None


def _with_nulls(values: Array) -> tuple[float | None, ...]:
    return tuple(value if np.isfinite(value) else None for value in values.round(4).tolist())
