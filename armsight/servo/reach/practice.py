"""Episodes of practice, kept in a memory as they go."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from armsight.servo.reach.environment import ReachEnv
from armsight.servo.reach.learners import DEFAULT_EPISODES, DEFAULT_LEARNER, Learner, ReachEpisode
from armsight.servo.reach.memory import Memory
from armsight.servo.reach.planner import ReachPlanner
from armsight.servo.reach.situations import Situations
from armsight.servo.reach.workspace import Workspace
from armsight.values import Progress, no_progress

EPISODES_A_STORE = 500
# The parts of the environment's observation.
_JOINTS = slice(None, -6)
_TOOL = slice(-6, -3)
_TARGET = slice(-3, None)


def practise(
    memory: Memory, name: str = DEFAULT_LEARNER, episodes: int = DEFAULT_EPISODES, progress: Progress = no_progress
) -> Learner:
    """Train a memory's learner from where it stopped, until it has had this many episodes in all."""
    learner = memory.learner(name)
    practice = Practice(memory.workspace, memory.seed)
    while learner.episodes < episodes:
        progress(f"Learning to reach by {name}", learner.episodes / episodes)
        count = min(episodes - learner.episodes, EPISODES_A_STORE)
        batch = [practice.episode(learner) for _ in range(count)]
        memory.store(name, learner, batch)
    return learner


def learned_planner(workspace: Workspace, seed: int = 0, progress: Progress = no_progress) -> ReachPlanner:
    """Train the default learner, which takes some seconds, and return its planner. No file is kept."""
    with TemporaryDirectory() as folder:
        memory = Memory.create(Path(folder) / "reach.sqlite", workspace, seed)
        return ReachPlanner(workspace, practise(memory, progress=progress))


class Practice:
    """Runs a learner's episodes in a workspace."""

    def __init__(self, workspace: Workspace, seed: int) -> None:
        self._env = ReachEnv(workspace)
        self._situation = Situations(workspace)
        self._seed = seed

    def episode(self, learner: Learner) -> ReachEpisode:
        """Run one episode, and let the learner learn from it.

        Chance depends on the seed and the episode's number alone, so a restart changes nothing that is learned.
        """
        random = self._env.np_random = np.random.default_rng([self._seed, learner.episodes])
        seen, _ = self._env.reset()
        target = seen[_TARGET].tolist()
        episode = ReachEpisode(seen[_JOINTS], seen[_TARGET], [self._situation(seen[_TOOL].tolist(), target)])
        action = learner.choose(episode.situations[0], random)
        out_of_time = False
        while not (episode.reached or out_of_time):
            seen, reward, episode.reached, out_of_time, info = self._env.step(action)
            episode.actions.append(action)
            episode.rewards.append(reward)
            episode.situations.append(self._situation(seen[_TOOL].tolist(), target))
            action = learner.choose(episode.situations[-1], random)
            learner.after_step(episode, action)
        episode.error = info["distance"]
        learner.after_episode(episode)
        return episode
