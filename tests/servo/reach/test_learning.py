import json
import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from armsight.errors import ArmsightError
from armsight.servo.reach.environment import ReachEnv
from armsight.servo.reach.learners import DISCOUNT, LEARNERS, ReachEpisode, new_learner
from armsight.servo.reach.memory import Memory
from armsight.servo.reach.practice import Practice, practise
from armsight.servo.reach.workspaces import paper_workspace


@pytest.fixture
def memory(tmp_path):
    return Memory.create(tmp_path / "what? #1.sqlite", paper_workspace(), seed=3)


def sql(memory, statement):
    with closing(sqlite3.connect(memory.path)) as database, database:
        return database.execute(statement).fetchall()


@pytest.mark.parametrize(("name", "future"), [("q-learning", 7), ("sarsa", 5), ("monte-carlo", 3)])
def test_each_learner_moves_to_its_own_return(name, future):
    learner, episode = new_learner(name, 3, 2), ReachEpisode(np.zeros(6), np.zeros(3), [0, 1], [1], [2.0])
    learner.values[1:] = (5, 7), (100, 100)
    learner.after_step(episode, next_action=0)
    episode = replace(episode, situations=[0, 1, 2], actions=[1, 0], rewards=[2.0, 3.0], reached=True)
    learner.after_step(episode, next_action=0)
    learner.after_episode(episode)
    assert (learner.values[0, 1], learner.values[1, 0]) == pytest.approx((2 + DISCOUNT * future, 3))


def test_choice_is_epsilon_greedy():
    learner, random = new_learner("sarsa", 1, 4), np.random.default_rng(0)
    learner.values[0, 2] = 9
    shares = np.bincount([learner.choose(0, random) for _ in range(4000)]) / 4000
    assert shares == pytest.approx(learner.epsilon / 4 + (1 - learner.epsilon) * np.eye(4)[2], abs=0.025)


@pytest.mark.parametrize("name", LEARNERS)
def test_learning_resumed_after_a_restart_is_the_same_learning(memory, name):
    unbroken, practice = memory.learner(name), Practice(memory.workspace, 3)
    steps = [len(practice.episode(unbroken).actions) for _ in range(30)]
    practise(memory, name, 12)
    practise(Memory(memory.path), name, 30)
    assert np.array_equal(Memory(memory.path).learner(name).values, unbroken.values)
    assert memory.history(name)[:, 0].tolist() == steps


def test_stored_experience_replays(memory):
    practise(memory, episodes=1)
    start, target, actions, rewards = map(
        json.loads, *sql(memory, "SELECT start, target, actions, rewards FROM episodes")
    )
    env = ReachEnv(memory.workspace)
    env.reset(options={"start": start, "target": target})
    assert [env.step(action)[1] for action in actions] == pytest.approx(rewards, abs=1e-4)


def test_a_second_teacher_is_refused_and_changes_nothing(memory):
    late = memory.learner("sarsa")
    first = practise(memory, "sarsa", 3)
    with pytest.raises(ArmsightError, match="Another process"):
        memory.store("sarsa", late, [Practice(memory.workspace, 0).episode(late)])
    assert np.array_equal(memory.learner("sarsa").values, first.values)


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda memory: sql(memory, "PRAGMA user_version = 2"), "format version 2"),
        (lambda memory: sql(memory, "PRAGMA application_id = 0"), "is no reach memory"),
        (lambda memory: sql(memory, "DELETE FROM workspace"), "is damaged"),
        (lambda memory: memory.path.write_bytes(memory.path.read_bytes()[:5000]), "cannot be used"),
        (lambda memory: memory.path.write_text("my notes " * 100), "cannot be used"),
    ],
)
def test_a_foreign_newer_or_damaged_file_is_refused_and_left_alone(memory, spoil, words):
    spoil(memory)
    before = memory.path.read_bytes()
    with pytest.raises(ArmsightError, match=words):
        Memory(memory.path)
    assert memory.path.read_bytes() == before
