"""The paper's memory: the workspace, every episode and each learner's policy, in one SQLite file."""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Self

import numpy as np

from armsight.errors import ArmsightError
from armsight.servo.reach.learners import Learner, ReachEpisode, new_learner
from armsight.servo.reach.situations import SITUATIONS
from armsight.servo.reach.workspace import Workspace
from armsight.storage import check_format_version, pack, unpack, write_atomically
from armsight.values import Array

FORMAT_VERSION = 1
APPLICATION_ID = 0x41524D52
_SCHEMA = f"""
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE workspace (archive BLOB NOT NULL);
CREATE TABLE policies (learner TEXT PRIMARY KEY, episodes INTEGER NOT NULL, archive BLOB NOT NULL);
CREATE TABLE episodes (
    learner TEXT, number INTEGER, steps INTEGER, reached INTEGER, error REAL,
    start TEXT, target TEXT, situations TEXT, actions TEXT, rewards TEXT,
    PRIMARY KEY (learner, number)
);
"""


class Memory:
    """An SQLite file with a workspace, the episodes that were practised in it, and the learners' policies.

    It holds no connection between calls, so any thread may use it, and another process may read it meanwhile.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        if not path.is_file():
            raise ArmsightError(f"{path} is not a file. Make a reach memory with `armsight learn-reach {path}`.")
        with self._database() as database:
            if database.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
                raise ArmsightError(f"{path} is no reach memory, and is left alone. Name another file.")
            (version,) = database.execute("PRAGMA user_version").fetchone()
            check_format_version(path, version, FORMAT_VERSION)
            (archive,) = database.execute("SELECT archive FROM workspace").fetchone() or (b"",)
        stored = unpack(archive, "reach memory", FORMAT_VERSION, path)
        self.workspace = Workspace.from_dict(stored["workspace"])
        self.seed = int(stored["seed"])

    @classmethod
    def create(cls, path: Path, workspace: Workspace, seed: int = 0) -> Self:
        """Write a new, empty memory for a workspace. `seed` decides all its practice."""
        if path.exists():
            raise ArmsightError(f"{path} exists already, and a memory keeps to its workspace. Name another file.")
        workspace.random_posture(np.random.default_rng(0))  # Refuses a box that cannot be reached.
        archive = pack("reach memory", FORMAT_VERSION, {"workspace": workspace.to_dict(), "seed": seed})
        with closing(sqlite3.connect(":memory:")) as database:
            database.executescript(_SCHEMA)
            database.execute("INSERT INTO workspace VALUES (?)", (archive,))
            database.commit()
            write_atomically(path, database.serialize())
        return cls(path)

    def learner(self, name: str) -> Learner:
        """Load a learner as it was last stored, or make a new one."""
        learner = new_learner(name, SITUATIONS, len(self.workspace.commands))
        with self._database() as database:
            row = database.execute("SELECT episodes, archive FROM policies WHERE learner = ?", (name,)).fetchone()
        if row:
            learner.episodes, archive = row
            stored = unpack(archive, "reach policy", FORMAT_VERSION, self.path)
            learner.values = stored["values"]
            learner.visits = stored["visits"]
        return learner

    def store(self, name: str, learner: Learner, episodes: Sequence[ReachEpisode]) -> None:
        """Store a policy and the latest episodes that led to it, in one transaction."""
        archive = pack("reach policy", FORMAT_VERSION, {"values": learner.values, "visits": learner.visits})
        first_number = learner.episodes - len(episodes)
        rows = [(name, number, *_row(episode)) for number, episode in enumerate(episodes, first_number)]
        with self._database() as database:
            database.executemany("INSERT INTO episodes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)
            database.execute("REPLACE INTO policies VALUES (?, ?, ?)", (name, learner.episodes, archive))

    def history(self, name: str) -> Array:
        """Read a row for each of a learner's episodes, in order: steps, reached and the last error."""
        with self._database() as database:
            query = "SELECT steps, reached, error FROM episodes WHERE learner = ? ORDER BY number"
            return np.array(database.execute(query, (name,)).fetchall(), float).reshape(-1, 3)

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(f"{self.path.resolve().as_uri()}?mode=rw", uri=True)) as database, database:
                yield database
        except sqlite3.IntegrityError as error:
            raise ArmsightError(f"Another process is teaching the same learner in {self.path}. Let it end.") from error
        except sqlite3.Error as error:
            raise ArmsightError(
                f"{self.path} cannot be used as a reach memory: {error}. Restore it from a copy, or name another file."
            ) from error


def _row(episode: ReachEpisode) -> tuple[object, ...]:
    rewards = [round(reward, 4) for reward in episode.rewards]
    lists = episode.start.tolist(), episode.target.tolist(), episode.situations, episode.actions, rewards
    return len(episode.actions), episode.reached, episode.error, *map(json.dumps, lists)
