"""An audit as a row of feeds, one for each episode, with a way from finding to finding."""

import math
from pathlib import Path

from armsight.agent.audit_format import RUNS, AuditedEpisode, AuditFinding
from armsight.agent.audit_reader import Audit
from armsight.errors import ArmsightError
from armsight.values import Array, Fault, Interpretation
from armsight.visualization.feeds.feed import Alarm, Feed
from armsight.visualization.feeds.replay import Replay


class AuditTour:
    """A place in an audit: an episode, and perhaps one of its findings. It begins at the audit's first finding.

    Attributes:
        audit: The audit.
        episodes: Its episodes, in order.
        index: The present episode's place among them.
    """

    def __init__(self, folder: Path) -> None:
        self.audit = Audit(folder)
        self.episodes = list(self.audit.episodes())
        if not self.episodes:
            raise ArmsightError(f"The audit {folder} lists no episode. Run `armsight audit` again.")
        self._stops = [(index, n) for index, one in enumerate(self.episodes) for n in range(len(one.findings))]
        self.index, self._number = self._stops[0] if self._stops else (0, 0)

    @property
    def episode(self) -> AuditedEpisode:
        """The present episode."""
        return self.episodes[self.index]

    @property
    def finding(self) -> AuditFinding | None:
        """The present finding, if the episode has any."""
        return self.episode.findings[self._number] if self.episode.findings else None

    @property
    def time(self) -> float:
        """When the present finding shows best, in seconds."""
        finding = self.finding
        if finding and finding.evidence:
            return finding.evidence.time
        return (finding and finding.start) or 0.0

    @property
    def caption(self) -> str:
        """What there is to say of this place."""
        if self.finding:
            count = self._stops.index((self.index, self._number)) + 1
            return f"Finding {count} of {len(self._stops)}: {self.finding.message}"
        return self.episode.reason or "Nothing is wrong with this episode."

    def episode_after(self, steps: int) -> tuple[int, int]:
        """Return the place so many episodes on, or back if negative, as far as there are any."""
        return min(max(self.index + steps, 0), len(self.episodes) - 1), 0

    def finding_after(self, direction: int) -> tuple[int, int]:
        """Return the place of the next finding, or of the one before if `direction` is negative."""
        here = (self.index, self._number)
        if direction > 0:
            return min((stop for stop in self._stops if stop > here), default=here)
        return max((stop for stop in self._stops if stop < here), default=here)

    def go_to(self, place: tuple[int, int]) -> None:
        """Go to an episode's index, and to one of its findings by number."""
        self.index, self._number = place

    def open(self) -> Feed:
        """Open the present episode, with the audit's findings and movements in place of its run's own."""
        episode = self.episode
        name = f"{self.audit.data_set}, episode {episode.episode}"
        try:
            replay = Replay(self.audit.folder / RUNS / episode.name, movements=episode.movements)
        except (ArmsightError, OSError):
            return _Unwatched(name)
        replay.name = name
        faults = [_as_fault(number, one, replay.duration) for number, one in enumerate(episode.findings, 1)]
        replay.set_spans(replay.movements, faults)
        return replay


class _Unwatched(Feed):
    """An episode that has no run."""

    def poll(self) -> Alarm:
        return Alarm("NOT WATCHED", "This episode has no run to replay. report.html shows what is known of it.")

    def interpretation(self, index: int) -> Interpretation:
        raise IndexError(index)

    def picture(self, index: int, camera: str = "") -> tuple[int, Array] | None:
        return None

    def close(self) -> None:
        pass


def _as_fault(number: int, finding: AuditFinding, duration: float) -> Fault:
    start = finding.start or 0.0
    return Fault(
        id=number,
        kind=finding.kind,
        nature=finding.nature,
        joints=finding.joints,
        start=start,
        raised=start,
        end=duration if finding.end is None else finding.end,
        size=math.nan if finding.size is None else finding.size,
        unit=finding.unit,
        message=finding.message,
        camera=finding.camera,
    )
