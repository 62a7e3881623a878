"""Read an audit's folder."""

import json
from collections.abc import Iterator
from pathlib import Path

from armsight.agent import audit_format
from armsight.agent.audit_format import AuditedEpisode, AuditedPlacement, AuditFinding
from armsight.agent.run_reader import Run
from armsight.errors import ArmsightError, option
from armsight.storage import check_format_version
from armsight.values import PathLike

_MOST_LISTED = 20
"""The summary names so many episodes. The report and the table have them all."""


class Audit:
    """The results of auditing a data set. `len(audit)` is its number of episodes.

    Args:
        folder: A folder that `audit` wrote.

    Attributes:
        folder: That folder.
        data_set: The data set's name.
        arm: The arm's name.
        cameras: The names of the cameras that most episodes have. A single video's is empty.
        counts: How many episodes are `ok`, `faulty` and `unchecked`.
        findings: What holds for the whole data set. It makes no episode faulty.
        placements: What was found for each placement of the cameras.

    Raises:
        ArmsightError: The folder is no audit, is unfinished or damaged, or is of a newer Armsight.
    """

    def __init__(self, folder: PathLike) -> None:
        self.folder = Path(folder)
        path = self.folder / audit_format.HEADER
        if not path.is_file():
            raise ArmsightError(
                f"{folder} is not an audit: it has no {path.name}. Name the {option('out')} folder of `armsight audit`."
            )
        try:
            stored = json.loads(path.read_bytes())
            check_format_version(path, stored["version"], audit_format.FORMAT_VERSION)
            if not stored["complete"]:
                raise ArmsightError(f"The audit {folder} was cut off. Repeat its command, and it will go on.")
            self.data_set: str = stored["data_set"]
            self.arm: str = stored["arm"]
            self.cameras: tuple[str, ...] = tuple(stored["cameras"])
            self.counts: dict[str, int] = dict(stored["counts"])
            self.findings = tuple(map(AuditFinding.from_dict, stored["findings"]))
            self.placements = tuple(map(AuditedPlacement.from_dict, stored["placements"]))
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
            raise _damaged(path) from error

    def __len__(self) -> int:
        return sum(self.counts.values())

    def __repr__(self) -> str:
        return f"Audit({str(self.folder)!r})"

    @property
    def report(self) -> Path:
        """The path of report.html."""
        return self.folder / audit_format.REPORT

    @property
    def good_episodes(self) -> list[int | str]:
        """The numbers, or else the names, of the episodes that are `ok`."""
        return [episode.episode for episode in self.episodes() if episode.verdict == "ok"]

    def episodes(self) -> Iterator[AuditedEpisode]:
        """Read what is said of each episode, in order and one at a time."""
        path = self.folder / audit_format.RECORDS
        try:
            with path.open("rb") as lines:
                yield from map(AuditedEpisode.from_line, lines)
        except (FileNotFoundError, ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
            raise _damaged(path) from error

    def run(self, episode: AuditedEpisode) -> Run:
        """Open an episode's run.

        Args:
            episode: One of `episodes()`.

        Raises:
            ArmsightError: The episode was not watched.
        """
        return Run(self.folder / audit_format.RUNS / episode.name)

    def summary(self) -> str:
        """Describe the data set's findings and the episodes that are not `ok`, as `armsight audit` prints them."""
        lines = [f"Data set: {finding.message}" for finding in self.findings]
        listed = 0
        for verdict in ("faulty", "unchecked"):
            for episode in self.episodes():
                if episode.verdict == verdict and listed < _MOST_LISTED:
                    why = " ".join(finding.message for finding in episode.findings) or episode.reason
                    lines.append(f"Episode {episode.episode} is {verdict}: {why}")
                    listed += 1
        unlisted = len(self) - self.counts["ok"] - listed
        if unlisted:
            lines.append(f"{audit_format.TABLE} lists {unlisted} more.")
        counts = ", ".join(f"{count} {verdict}" for verdict, count in self.counts.items())
        lines.append(f"{len(self)} episode{'s' * (len(self) != 1)}: {counts}.")
        return "\n".join(lines)


def _damaged(path: Path) -> ArmsightError:
    return ArmsightError(f"{path} is damaged, or is not an audit's. Run `armsight audit` again.")
