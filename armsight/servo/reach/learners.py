"""Three model-free learners. All keep a table Q(s, a), act epsilon-greedily on it, and move it towards a return G:

    Monte Carlo   G = r + g r' + g^2 r'' + ...    at the episode's end
    SARSA         G = r + g Q(s', a')             for the action a' that is taken next
    Q-learning    G = r + g max Q(s', .)

The step towards G is 1 / n at the nth visit, which averages, until it has fallen to `LEAST_RATE`.
"""

from dataclasses import dataclass, field

import numpy as np

from armsight.errors import ChoiceError
from armsight.values import Array

DISCOUNT = 0.3
"""It is low because each step's reward already measures the progress towards the target."""
LEAST_RATE = 0.005
OPTIMISM = 1.0
"""The first value of every action, which is more than most steps earn."""
LEAST_EPSILON = 0.05
EXTRA_EPSILON = 0.5
EPSILON_HALVING = 1000
"""The chance of a random action begins at the sum of both. The extra has halved after this many episodes."""


@dataclass
class ReachEpisode:
    """One attempt to reach a target, step by step."""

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
    """A table of action values and their visits, both shaped (situations, actions). Subclasses update it."""

    values: Array
    visits: Array
    episodes: int = 0

    @property
    def epsilon(self) -> float:
        """The chance of a random action, which falls with practice."""
        return LEAST_EPSILON + EXTRA_EPSILON / (1 + self.episodes / EPSILON_HALVING)

    def choose(self, situation: int, random: np.random.Generator) -> int:
        """Choose the best action in a situation or, with the chance `epsilon`, a random one."""
        if random.random() < self.epsilon:
            return int(random.integers(self.values.shape[1]))
        return int(self.values[situation].argmax())

    def after_step(self, episode: ReachEpisode, next_action: int) -> None:
        """Learn from the episode's latest step."""

    def after_episode(self, episode: ReachEpisode) -> None:
        """Count an episode that has ended."""
        self.episodes += 1

    def _move_towards(self, situation: int, action: int, estimate: float) -> None:
        self.visits[situation, action] += 1
        rate = max(1 / self.visits[situation, action], LEAST_RATE)
        self.values[situation, action] += rate * (estimate - self.values[situation, action])

    def _back_up(self, episode: ReachEpisode, future: float) -> None:
        estimate = episode.rewards[-1] + (0 if episode.reached else DISCOUNT * future)
        self._move_towards(episode.situations[-2], episode.actions[-1], estimate)


class MonteCarlo(Learner):
    """Learns from whole episodes."""

    def after_episode(self, episode: ReachEpisode) -> None:
        """Move each step's value towards the discounted return that followed it."""
        discounted_return = 0.0
        for step in reversed(range(len(episode.actions))):
            discounted_return = episode.rewards[step] + DISCOUNT * discounted_return
            self._move_towards(episode.situations[step], episode.actions[step], discounted_return)
        super().after_episode(episode)


class Sarsa(Learner):
    """Learns the values of the policy that it follows, random actions included."""

    def after_step(self, episode: ReachEpisode, next_action: int) -> None:
        """Back up the value of the action that is taken next."""
        self._back_up(episode, self.values[episode.situations[-1], next_action])


class QLearning(Learner):
    """Learns the values of the greedy policy."""

    def after_step(self, episode: ReachEpisode, next_action: int) -> None:
        """Back up the value of the best next action."""
        self._back_up(episode, self.values[episode.situations[-1]].max())


LEARNERS: dict[str, type[Learner]] = {"q-learning": QLearning, "sarsa": Sarsa, "monte-carlo": MonteCarlo}
DEFAULT_LEARNER = "q-learning"
DEFAULT_EPISODES = 12_000


def learner_kind(name: str) -> type[Learner]:
    """Look up a learner's class by name, or raise a `ChoiceError`."""
    if name not in LEARNERS:
        raise ChoiceError(
            f"There is no learner named {name!r}. Choose one of: {', '.join(LEARNERS)}.", "name", LEARNERS
        )
    return LEARNERS[name]


def new_learner(name: str, situations: int, actions: int) -> Learner:
    """Make a learner whose values start high, so that it tries every action in every situation."""
    return learner_kind(name)(np.full((situations, actions), OPTIMISM), np.zeros((situations, actions), np.int64))
