"""Three model-free learners. All keep a table Q(s, a), act epsilon-greedily on it, and move it towards a return G:

    Monte Carlo   G = r + g r' + g^2 r'' + ...    at the episode's end
    SARSA         G = r + g Q(s', a')             for the action a' that is taken next
    Q-learning    G = r + g max Q(s', .)

The step towards G is 1 / n at the nth visit, which averages, until it has fallen to `LEAST_RATE`.
"""

from dataclasses import dataclass, field

import numpy as np

from armsight.errors import ArmsightError
from armsight.values import Array

DISCOUNT = 0.3
LEAST_RATE = 0.005
OPTIMISM = 1.0


@dataclass
class ReachEpisode:
    start: Array
    target: Array
    situations: list[int] = field(default_factory=list)
    """One more than the actions."""
    actions: list[int] = field(default_factory=list)
    rewards: list[float] = field(default_factory=list)
    reached: bool = False
    error: float = 0.0


@dataclass(eq=False)
class Learner:
    values: Array
    visits: Array
    episodes: int = 0

    @property
    def epsilon(self) -> float:
        return 0.05 + 0.5 / (1 + self.episodes / 1000)

    def choose(self, situation: int, random: np.random.Generator) -> int:
        if random.random() < self.epsilon:
            return int(random.integers(self.values.shape[1]))
        return int(self.values[situation].argmax())

    def after_step(self, episode: ReachEpisode, next_action: int) -> None:
        """The episode's last step has just been taken."""

    def after_episode(self, episode: ReachEpisode) -> None:
        self.episodes += 1

    def _move_towards(self, situation: int, action: int, estimate: float) -> None:
        self.visits[situation, action] += 1
        rate = max(1 / self.visits[situation, action], LEAST_RATE)
        self.values[situation, action] += rate * (estimate - self.values[situation, action])

    def _back_up(self, episode: ReachEpisode, future: float) -> None:
        estimate = episode.rewards[-1] + (0 if episode.reached else DISCOUNT * future)
        self._move_towards(episode.situations[-2], episode.actions[-1], estimate)


class MonteCarlo(Learner):
    def after_episode(self, episode: ReachEpisode) -> None:
        gain = 0.0
        for step in reversed(range(len(episode.actions))):
            gain = episode.rewards[step] + DISCOUNT * gain
            self._move_towards(episode.situations[step], episode.actions[step], gain)
        super().after_episode(episode)


class Sarsa(Learner):
    def after_step(self, episode: ReachEpisode, next_action: int) -> None:
        self._back_up(episode, self.values[episode.situations[-1], next_action])


class QLearning(Learner):
    def after_step(self, episode: ReachEpisode, next_action: int) -> None:
        self._back_up(episode, self.values[episode.situations[-1]].max())


LEARNERS: dict[str, type[Learner]] = {"q-learning": QLearning, "sarsa": Sarsa, "monte-carlo": MonteCarlo}
DEFAULT_LEARNER = "q-learning"
DEFAULT_EPISODES = 12_000


def learner_kind(name: str) -> type[Learner]:
    if name not in LEARNERS:
        raise ArmsightError(f"There is no learner named {name!r}. Choose one of: {', '.join(LEARNERS)}.")
    return LEARNERS[name]


def new_learner(name: str, situations: int, actions: int) -> Learner:
    """Its values start high, so that it tries every action in every situation."""
    return learner_kind(name)(np.full((situations, actions), OPTIMISM), np.zeros((situations, actions), np.int64))
