"""What all of an audit's jobs share: its folder, how recordings are read, and what each camera is."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from armsight.agent.audit_format import AuditedEpisode
from armsight.calibration.observations.survey import spread
from armsight.errors import ArmsightError, option
from armsight.geometry.arm import Arm
from armsight.recordings.episodes import Episode
from armsight.recordings.joint_log.log_reading import LogReading
from armsight.recordings.options import ReadOptions
from armsight.recordings.recording import load_cameras

_TRIED_EPISODES = 9
_VOTING_EPISODES = 3
"""One of them may lack a camera, or have a frozen one."""


@dataclass(frozen=True, kw_only=True)
class AuditSetting:
    """The part of every job that is the same for all episodes."""

    out: Path
    options: ReadOptions
    digest: str
    """Of the arm and the options. What was made under another is made again."""
    cameras: tuple[str, ...]
    """The names of the cameras that most episodes have. Those that stand still come first, the best one leading."""
    riding: frozenset[str]
    """Those of them that ride on the arm."""
    has_numbers: bool
    """Whether the episodes are those of one LeRobot data set, and so are known by their numbers."""

    def key(self, episode: Episode) -> int | str:
        """Give what the user knows an episode by."""
        return episode.index if self.has_numbers and episode.index is not None else episode.name

    def blank(self, episode: Episode) -> AuditedEpisode:
        """Begin the record of an episode."""
        return AuditedEpisode(episode=self.key(episode), name=episode.name)

    @property
    def best_camera_options(self) -> ReadOptions:
        """The options that open only the camera which shows the most of the arm."""
        return replace(self.options, image=self.cameras[0]) if len(self.cameras) > 1 else self.options


def find_cameras(
    episodes: Sequence[Episode], arm: Arm, options: ReadOptions, taught: LogReading | None
) -> tuple[tuple[str, ...], frozenset[str]]:
    """Find an `AuditSetting`'s cameras and those that ride, from a few episodes.

    Raises:
        ArmsightError: None of the episodes that were tried can be read, so the cause is common to all.
    """
    present: Counter[str] = Counter()
    fixed: Counter[str] = Counter()
    errors = []
    votes = 0
    tried = [episodes[index] for index in spread(len(episodes), _TRIED_EPISODES)]
    for episode in [*tried[1::_VOTING_EPISODES], *tried[::_VOTING_EPISODES], *tried[2::_VOTING_EPISODES]]:
        try:
            footages = episode.footages(options)
            if any(footage.is_stills for footage in footages.values()):
                raise ArmsightError(
                    f"{episode.path} holds pictures with no times, but an audit needs video. "
                    f"Pass {option('fps')} if they are the frames of one."
                )
            chosen = load_cameras([episode], arm, options, taught)
        except ArmsightError as error:
            errors.append(error)
            continue
        present.update(list(footages))
        fixed.update(list(chosen if len(footages) > 1 else footages))
        votes += 1
        if votes == _VOTING_EPISODES:
            break
    if not votes:
        raise errors[0]
    usual = [name for name, count in present.items() if 2 * count > votes] or list(present)[:1]
    still = [name for name, count in fixed.items() if name in usual and 2 * count >= present[name]] or usual[:1]
    riding = [name for name in usual if name not in still]
    return (*still, *riding), frozenset(riding)
