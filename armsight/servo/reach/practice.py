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


def practise(
    memory: Memory, name: str = DEFAULT_LEARNER, episodes: int = DEFAULT_EPISODES, progress: Progress = no_progress
) -> Learner:
    """Go on from where the memory's learner stopped, until it has had this many episodes in all."""
    learner = memory.learner(name)
    practice = Practice(memory.workspace, memory.seed)
    while (left := episodes - learner.episodes) > 0:
        progress(f"Learning to reach by {name}", learner.episodes / episodes)
        memory.store(name, learner, [practice.episode(learner) for _ in range(min(left, EPISODES_A_STORE))])
    return learner


def learned_planner(workspace: Workspace, seed: int = 0, progress: Progress = no_progress) -> ReachPlanner:
    """The default learner's planner, learned now, in some seconds, and kept nowhere."""
    with TemporaryDirectory() as folder:
        memory = Memory.create(Path(folder) / "reach.sqlite", workspace, seed)
        return ReachPlanner(workspace, practise(memory, progress=progress))


class Practice:
    def __init__(self, workspace: Workspace, seed: int) -> None:
        self._env = ReachEnv(workspace)
        self._situation = Situations(workspace)
        self._seed = seed

    def episode(self, learner: Learner) -> ReachEpisode:
        """Chance depends on the seed and the episode's number alone, so a restart changes nothing that is learned."""
        random = self._env.np_random = np.random.default_rng([self._seed, learner.episodes])
        seen, _ = self._env.reset()
        target = seen[-3:].tolist()
        episode = ReachEpisode(seen[:-6], seen[-3:], [self._situation(seen[-6:-3].tolist(), target)])
        action = learner.choose(episode.situations[0], random)
        out_of_time = False
        while not (episode.reached or out_of_time):
            seen, reward, episode.reached, out_of_time, info = self._env.step(action)
            episode.actions.append(action)
            episode.rewards.append(reward)
            episode.situations.append(self._situation(seen[-6:-3].tolist(), target))
            action = learner.choose(episode.situations[-1], random)
            learner.after_step(episode, action)
        episode.error = info["distance"]
        learner.after_episode(episode)
        return episode
