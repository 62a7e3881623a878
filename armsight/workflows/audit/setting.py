"""What all of an audit's jobs share: its folder, how recordings are read, and what each camera is."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from pathlib import Path

from armsight.agent.audit_format import AuditedEpisode
from armsight.calibration.observations.survey import spread
from armsight.errors import ArmsightError, option
from armsight.geometry.arm import Arm
from armsight.recordings.episodes import Episode
from armsight.recordings.joint_log.log_reading import LogReading
from armsight.recordings.options import ReadOptions
from armsight.recordings.recording import load_cameras
from armsight.workflows.audit.backdrops import Backdrop, Backdrops, has_moved, shift_between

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
    views: list[Backdrops] = []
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
            views.append({name: Backdrop.of(footages[name]) for name in chosen} if len(chosen) > 1 else {})
        except ArmsightError as error:
            errors.append(error)
            continue
        present.update(list(footages))
        fixed.update(list(chosen if len(footages) > 1 else footages))
        if len(views) == _VOTING_EPISODES:
            break
    if not views:
        raise errors[0]
    usual = [name for name, count in present.items() if 2 * count > len(views)] or list(present)[:1]
    still = [name for name, count in fixed.items() if name in usual and 2 * count >= present[name]] or usual[:1]
    still = [name for name in still if not _never_stays(name, still, views)]
    riding = [name for name in usual if name not in still]
    return (*still, *riding), frozenset(riding)


def _never_stays(name: str, cameras: Sequence[str], views: Sequence[Backdrops]) -> bool:
    """Tell whether a camera shows another scene in each episode, although another camera does not."""
    pairs = list(combinations(views, 2))

    def stays(camera: str) -> bool:
        return any(not has_moved(shift_between(a[camera], b[camera])) for a, b in pairs if camera in a and camera in b)

    return len(pairs) > 1 and not stays(name) and any(map(stays, cameras))
