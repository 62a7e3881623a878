from dataclasses import replace

import numpy as np
import pytest
from minisom import MiniSom

from armsight.description.arsom import Arsom, step_moments
from armsight.description.signals import CLOSURE, HEIGHT, SignalScaler
from armsight.description.training import Demonstration, train_arsom
from armsight.description.training.som import AutoregressiveMap
from armsight.errors import ArmsightError
from armsight.geometry.urdf import load_arm
from armsight.simulation.spider import HOME, spider, spider_urdf
from armsight.storage import pack, unpack
from armsight.values import DEFAULT_PREDICATES, UNKNOWN, Movement
from tests.description.episodes import demonstration, movements, recognised, share_of, words


def relabelled(shown, rename):
    """`rename` is given each label's word and the tool's places at its ends. It returns a word, or None for a gap."""
    labels = []
    for label in shown.labels:
        ends = np.searchsorted(shown.times, (label.start, label.end)).clip(0, len(shown.times) - 1)
        if word := rename(label.predicate, *spider().tool_pose(shown.joints[ends])[:, :3, 3]):
            labels.append(replace(label, predicate=word))
    return replace(shown, labels=tuple(labels))


def test_training_lowers_the_error_and_names_units_after_every_predicate(arsom):
    assert arsom.training_errors[-1] < 0.5 * arsom.training_errors[0]
    assert arsom.predicates == DEFAULT_PREDICATES and set(arsom.unit_predicates) >= set(DEFAULT_PREDICATES)


def test_neighbours_on_the_map_mostly_share_a_name(arsom):
    names = np.reshape(arsom.unit_predicates, arsom.shape)
    assert np.mean(names[1:] == names[:-1]) > 0.75 and np.mean(names[:, 1:] == names[:, :-1]) > 0.75


def test_the_same_teaching_gives_the_same_stored_arsom(arsom):
    again = train_arsom(spider(), [demonstration(1), demonstration(2)])
    restored = Arsom.from_dict(unpack(pack("map", 1, again.to_dict()), "map", 1, "test"))
    np.testing.assert_equal(restored.to_dict(), arsom.to_dict())
    unseen = demonstration(7, 10)
    assert movements(restored, unseen.times, unseen.joints) == movements(arsom, unseen.times, unseen.joints)


def test_without_labels_the_same_map_learns_the_default_predicates(arsom):
    unlabelled = train_arsom(spider(), [replace(demonstration(seed), labels=None) for seed in (1, 2)])
    unseen = demonstration(7)
    assert words(movements(unlabelled, unseen.times, unseen.joints)) == words(unseen.labels)
    np.testing.assert_array_equal(unlabelled.weights, arsom.weights)


@pytest.mark.parametrize(
    "rename",
    [
        pytest.param(lambda word, a, b: word.upper(), id="other spellings"),
        pytest.param(lambda word, a, b: {"Seizing": "Carrying", "Carrying": "Seizing"}.get(word, word), id="swapped"),
        pytest.param(
            lambda word, a, b: word if abs(b[1] - a[1]) < 0.02 else ["right", "left"][int(b[1] > a[1])], id="heading"
        ),
        pytest.param(lambda word, a, b: f"{word} at {'AB'[int(a[1] > 0)]}" if "-" in word else word, id="place"),
        pytest.param(lambda word, a, b: "hand" if word in ("Grasping", "Releasing") else word, id="one word for two"),
    ],
)
def test_the_users_own_words_are_learned(rename):
    taught = train_arsom(spider(), [relabelled(demonstration(seed, 60, 10), rename) for seed in (1, 2)])
    unseen = relabelled(demonstration(7), rename)
    assert recognised(unseen.labels, movements(taught, unseen.times, unseen.joints)) >= 0.9


@pytest.mark.parametrize(
    ("speeds", "joint"),
    [({"screwing": 0.8, "unscrewing": -0.8, "waiting": 0}, 6), ({"fast": 1.0, "slow": 0.3, "back": -1.3}, 0)],
)
def test_words_for_a_joints_turn_and_for_pace_are_learned(speeds, joint):
    times = np.arange(0, 18, 0.1)
    order = list(speeds) * 3
    joints = HOME + np.cumsum(np.repeat([speeds[word] for word in order], 20) / 10)[:, None] * np.eye(8)[joint]
    labels = tuple(Movement(word, 2 * i, 2 * i + 2) for i, word in enumerate(order))
    taught = train_arsom(spider(), [Demonstration(times, joints, labels)])
    assert recognised(labels, movements(taught, times, joints + np.array([0.3, 0.1, 0, -0.1, 0, 0, 0.2, 0]))) == 1


def test_a_movement_that_no_label_names_is_unknown():
    def without_descents(word, *_):
        return None if word == "Stretching-down" else word

    taught = train_arsom(spider(), [relabelled(demonstration(1), without_descents)])
    unseen = demonstration(7)
    told = movements(taught, unseen.times, unseen.joints)
    assert all(share_of(without_descents(m.predicate) or UNKNOWN, m.start, m.end, told) > 0.5 for m in unseen.labels)


def test_one_label_of_each_kind_is_enough_even_with_gaps_in_the_log():
    shown = demonstration(1)
    unseen = demonstration(7)
    shown.joints[200:260] = np.nan
    shown.joints[300, 2] = np.nan
    shown.seen[::7] = np.nan
    firsts = {label.predicate: label for label in reversed(shown.labels)}
    taught = train_arsom(spider(), [replace(shown, labels=tuple(firsts.values()))])
    assert recognised(unseen.labels, movements(taught, unseen.times, unseen.joints)) == 1


def test_an_arm_with_no_gripper_only_reaches_and_rests(tmp_path):
    (path := tmp_path / "bare.urdf").write_text(spider_urdf().replace("prismatic", "fixed"))
    arm = load_arm(path)
    shown = demonstration(1)
    unseen = demonstration(7)
    taught = train_arsom(arm, [Demonstration(shown.times, shown.joints[:, :7])])
    same = {"Grasping": "Resting", "Releasing": "Resting", "Carrying": "Seizing"}
    labels = relabelled(unseen, lambda word, *_: same.get(word, word)).labels
    assert set(taught.predicates) == set(words(labels))
    assert recognised(labels, movements(taught, unseen.times, unseen.joints[:, :7], arm)) >= 0.95


def test_an_arm_that_was_only_shown_still_knows_no_other_movement():
    times = np.arange(20) / 10
    unseen = demonstration(7, 4)
    taught = train_arsom(spider(), [Demonstration(times, np.tile(HOME, (20, 1)))])
    assert words(movements(taught, unseen.times, unseen.joints)) == ["Resting", UNKNOWN]


@pytest.mark.parametrize("up", [(0, 0, -1), (1, 0, 0), (0, 0.6, 0.8)])
def test_height_is_measured_against_gravity(up):
    arm = replace(spider(), up=np.array(up, float))
    joints = demonstration(1).joints
    signals = SignalScaler.from_log(arm, joints).signals(arm, joints)
    tool = arm.tool_pose(joints)[:, :3, 3] / arm.length
    np.testing.assert_allclose(signals[:, HEIGHT], tool @ up)
    np.testing.assert_allclose(np.linalg.norm(signals[:, :3], axis=1), np.linalg.norm(tool, axis=1))


def test_closure_follows_the_fingers_whichever_way_the_joint_counts(tmp_path):
    text = spider_urdf().replace(
        'xyz="0 1 0"/><limit lower="0" upper="0.07"', 'xyz="0 -1 0"/><limit lower="-0.07" upper="0"'
    )
    (path := tmp_path / "reversed.urdf").write_text(text)
    joints = demonstration(1).joints
    for arm, log in ((spider(), joints), (load_arm(path), joints * [*[1] * 7, -1])):
        closure = SignalScaler.from_log(arm, log).signals(arm, log)[:, CLOSURE]
        np.testing.assert_allclose(closure, (0.07 - joints[:, 7]) / 0.04, atol=1e-3)


def test_the_batch_update_finds_the_filter_that_made_the_steps_and_minisoms_own_prototypes():
    random = np.random.default_rng(0)
    features = random.normal(size=(500, 3))
    earlier = random.normal(size=(500, 2, 4))
    steps = np.concatenate([earlier, -0.6 * earlier[:, :1] + 1.4 * earlier[:, 1:]], axis=1)
    som = AutoregressiveMap((4, 5), features)
    plain = MiniSom(4, 5, 3, sigma=5 / 3, learning_rate=1)
    plain.pca_weights_init(features)
    targets = np.hstack([features, step_moments(steps)])
    som.update(targets, som.winner(targets)[0], 0, 10)
    plain.train_batch_offline(features, 1)
    np.testing.assert_allclose(som.weights[:, -2:], np.tile((-0.6, 1.4), (20, 1)), atol=0.02)
    np.testing.assert_allclose(som.get_weights()[..., :3], plain.get_weights(), atol=1e-9)


@pytest.mark.parametrize("times", [[], [0.0], [0.0, 5.0], [1.0, 1.0]])
def test_a_log_that_shows_no_motion_over_time_is_refused(times):
    with pytest.raises(ArmsightError, match="no movement can be learned"):
        train_arsom(spider(), [Demonstration(np.array(times), np.tile(HOME, (len(times), 1)))])


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (tuple(Movement(f"step {i}", i / 4, (i + 1) / 4) for i in range(100)), "100 different words"),
        ((Movement("late", 100, 200),), "No label"),
    ],
)
def test_labels_that_cannot_be_learned_are_refused(labels, message):
    with pytest.raises(ArmsightError, match=message):
        train_arsom(spider(), [replace(demonstration(1), labels=labels)])


def test_an_arm_with_one_joint_is_learned(tmp_path):
    joint = '<joint name="turn" type="continuous"><parent link="a"/><child link="b"/><axis xyz="0 0 1"/></joint>'
    tip = '<joint name="tip" type="fixed"><parent link="b"/><child link="c"/><origin xyz="0.3 0 0"/></joint>'
    box = '<visual><geometry><box size="0.1 0.1 0.1"/></geometry></visual>'
    links = "".join(f'<link name="{name}">{box}</link>' for name in "abc")
    (path := tmp_path / "table.urdf").write_text(f'<robot name="table">{links}{joint}{tip}</robot>')
    arm = load_arm(path)
    times = np.arange(0, 12, 0.1)
    joints = np.cumsum(0.05 * (times % 4 > 2))[:, None]
    taught = train_arsom(arm, [Demonstration(times, joints)])
    assert words(movements(taught, times[:60], joints[:60], arm)) == ["Resting", "Seizing", "Resting"]
