"""What an audit finds, and the files of its folder, which docs/audit.md describes."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any, Literal, Self

from armsight.values import Movement

FORMAT_VERSION = 1
HEADER = "audit.json"
TABLE = "episodes.csv"
RECORDS = "episodes.jsonl"
GOOD_EPISODES = "good_episodes.json"
LABELS = "labels.parquet"
REPORT = "report.html"
RUNS = "runs"
STATIONS = "stations"
CAMERAS = "cameras"
EVIDENCE = "evidence"
WORK = "work"

EpisodeVerdict = Literal["ok", "faulty", "unchecked"]
KINDS = ("log", "video", "encoder", "camera", "delay")
"""The gravest first. A delay can be mended, and a wrong log cannot."""


@dataclass(frozen=True, kw_only=True)
class FindingEvidence:
    """What shows a finding: one frame, and one joint over time.

    Attributes:
        picture: A JPEG file, by its path within the audit's folder.
        time: When that frame was taken, in seconds.
        drawn: What is drawn on it: the `logged` arm, the `seen` arm, or the edges of the camera's `usual view`.
        joint: The joint that is plotted, if any.
        unit: The unit of its values: `rad` or `m`.
        times: The plot's times, in seconds.
        logged: The joint's values by the log, None where they are not known.
        seen: Its values by the pictures, None where the arm was lost.
    """

    picture: str
    time: float
    drawn: tuple[str, ...] = ()
    joint: str = ""
    unit: str = ""
    times: tuple[float, ...] = ()
    logged: tuple[float | None, ...] = ()
    seen: tuple[float | None, ...] = ()


@dataclass(frozen=True, kw_only=True)
class AuditFinding:
    """One thing that is wrong with an episode, or that holds for a whole data set.

    Attributes:
        kind: What it concerns: `delay`, `encoder`, `log`, `video` or `camera`.
        nature: What it is, such as `late`, `stuck` or `frozen`. docs/audit.md lists them.
        message: The same in words.
        joints: The names of the joints that it concerns, if any.
        camera: The name of the camera that it concerns, if any.
        start: When it begins within the episode, in seconds. None if it holds throughout.
        end: When it ends, in seconds. None if it holds throughout.
        size: How large it is, in `unit`, if it has a size.
        unit: The unit of `size`, such as `rad`.
        evidence: What shows it, if anything can.
    """

    kind: str
    nature: str
    message: str
    joints: tuple[str, ...] = ()
    camera: str = ""
    start: float | None = None
    end: float | None = None
    size: float | None = None
    unit: str = ""
    evidence: FindingEvidence | None = None

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        """Restore a finding from its stored fields."""
        evidence = stored["evidence"] and FindingEvidence(**_with_tuples(stored["evidence"]))
        return cls(**{**_with_tuples(stored), "evidence": evidence})


@dataclass(frozen=True, kw_only=True)
class AuditedEpisode:
    """What an audit says of one episode.

    Attributes:
        episode: Its number in a LeRobot data set, or else its name.
        name: The name of its folder under `runs`.
        verdict: `faulty` if it has a finding, `unchecked` if too little of it could be checked, or else `ok`.
        findings: What is wrong with it, the gravest first. What holds for the whole data set is not repeated.
        reason: Why it is unchecked.
        placement: The number of the camera placement that it was filmed from, from 1.
        seconds: Its length.
        checked_share: The share of it in which log and pictures could be compared.
        unchecked_joints: The joints that could not be compared in most of it.
        delay_s: How late its log is, if the motion shows that.
        misfit_mm: How far the logged arm usually lies from the seen one, across the line of sight.
        novelty: How unlike the taught routine its movements are on average. See `Movement.novelty`.
        empty_picks: When the hand closed and came up with nothing, in seconds.
        movements: What the arm did. Where the log is good, they are named from log and pictures together.
    """

    episode: int | str
    name: str
    verdict: EpisodeVerdict = "unchecked"
    findings: tuple[AuditFinding, ...] = ()
    reason: str = ""
    placement: int | None = None
    seconds: float = 0.0
    checked_share: float = 0.0
    unchecked_joints: tuple[str, ...] = ()
    delay_s: float | None = None
    misfit_mm: float | None = None
    novelty: float | None = None
    empty_picks: tuple[float, ...] = ()
    movements: tuple[Movement, ...] = ()

    @property
    def kinds(self) -> tuple[str, ...]:
        """The kinds of its findings, each once."""
        return tuple(dict.fromkeys(finding.kind for finding in self.findings))

    def to_line(self) -> str:
        """Format it as one line of JSON."""
        return json.dumps(asdict(self), allow_nan=False) + "\n"

    @classmethod
    def from_line(cls, line: str | bytes) -> Self:
        """Read what `to_line` made."""
        fields = _with_tuples(json.loads(line))
        fields["findings"] = tuple(map(AuditFinding.from_dict, fields["findings"]))
        fields["movements"] = tuple(Movement(**movement) for movement in fields["movements"])
        return cls(**fields)


@dataclass(frozen=True, kw_only=True)
class JointReading:
    """How one joint is read from the log. It is at `gain * logged + offset`, in radians or metres.

    Attributes:
        joint: Its name in the URDF.
        column: The log's name for it, or None if the log lacks it.
        gain: The radians or metres in one logged unit, with the sign.
        offset: Where the joint is when the log says 0.
        unit: `rad` or `m`.
    """

    joint: str
    column: str | None
    gain: float
    offset: float
    unit: str


@dataclass(frozen=True, kw_only=True)
class AuditedPlacement:
    """What an audit found for the episodes whose cameras stand in the same places.

    Attributes:
        number: Counts from 1, in the order of the episodes.
        episodes: How many episodes it has.
        first_episode: The number or the name of the first.
        method: `station` if they were watched, `calibration` if each was only calibrated, `stray` if they are the few
            that stand apart and were watched with another placement's station, or `none`.
        station: The station's folder, within the audit's or as the user named it.
        taught_from: The episodes that the station was taught from.
        cameras: For each camera's name, the file within the audit's folder that has its lens and its pose.
        reading: How the joints are read from these episodes' logs.
        delay_s: How late their logs usually are.
        misfit_mm: How far the logged arm usually lies from the seen one.
    """

    number: int
    episodes: int
    first_episode: int | str
    method: Literal["station", "calibration", "stray", "none"] = "none"
    station: str | None = None
    taught_from: tuple[int | str, ...] = ()
    cameras: dict[str, str] = field(default_factory=dict)
    reading: tuple[JointReading, ...] = ()
    delay_s: float | None = None
    misfit_mm: float | None = None

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        """Restore a placement from its stored fields."""
        return cls(**{**_with_tuples(stored), "reading": tuple(JointReading(**one) for one in stored["reading"])})


def _with_tuples(stored: dict[str, Any]) -> dict[str, Any]:
    return {name: tuple(value) if isinstance(value, list) else value for name, value in stored.items()}
