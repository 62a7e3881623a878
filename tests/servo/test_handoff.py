from dataclasses import replace

import numpy as np
import pytest

from armsight.errors import ArmsightError
from armsight.geometry.transforms import transform
from armsight.servo.handoff.predictor import HandoffPredictor
from armsight.servo.networks.network import KINDS
from armsight.servo.networks.training import train
from armsight.servo.neural import NeuralMap
from armsight.servo.trials import far_starts, try_handoff
from armsight.storage import pack
from tests.servo.trained import CELL, network, predictor

CORNERS, TOOL = CELL.fixed_view(CELL.placement(0.02, 0.1, 1)), CELL.arm.tool_pose(CELL.home)


@pytest.mark.parametrize("kind", KINDS)
def test_each_network_learns_a_curved_map(kind):
    inputs = np.random.default_rng(0).uniform(-1, 1, (400, 3))
    training = train(
        inputs, np.column_stack([np.sin(2 * inputs[:, 0]), inputs[:, 1] * inputs[:, 2]]), kind, 16, iterations=200
    )
    assert len(training.wanted) == 60
    assert training.network(np.array([0.5, 0.5, -0.5])) == pytest.approx([np.sin(1), -0.25], abs=0.05)


def test_one_predicted_move_lets_ibvs_converge():
    for start in far_starts(CELL, 10, seed=3):
        trial = try_handoff(CELL, predictor(), start)
        assert np.isnan(trial.simulator.views[0]).all() and trial.in_view and trial.steps is not None


def test_the_pose_faces_the_target_from_the_proximity():
    wanted = CELL.tool_above(CELL.placement(0.02, 0.1, 1), 0.5)
    assert predictor().predict(CORNERS, TOOL, 0.5).base_from_tool == pytest.approx(wanted, abs=0.015)


@pytest.mark.parametrize(
    ("corners", "tool", "proximity", "words"),
    [
        (CORNERS, TOOL, 1.6, "proximity"),
        (CORNERS, TOOL, np.nan, "proximity"),
        (CORNERS * np.nan, TOOL, 0.4, "finite"),
        (CORNERS[:2], TOOL, 0.4, "three corners"),
        (CORNERS[::-1], TOOL, 0.4, "corners are outside"),
        (CORNERS[[0, 1, 2, 2]], TOOL, 0.4, "shape"),
        (CORNERS + 1.0 * (CORNERS - CORNERS.mean(axis=0)), TOOL, 0.4, "corners are outside"),
        (CELL.fixed_view(CELL.placement(0, 0.33, 0)), TOOL, 0.4, "corners are outside"),
        (CELL.fixed_view(CELL.placement(0, 0, np.pi)), TOOL, 0.4, "corners are outside"),
        (CORNERS, transform(translation=(3, 0, 0)) @ TOOL, 0.4, "tool's pose is outside"),
        (CORNERS, 2 * TOOL, 0.4, "no rotation"),
    ],
)
def test_an_input_outside_the_training_is_refused(corners, tool, proximity, words):
    handoff = predictor().predict(corners, tool, proximity)
    assert handoff.base_from_tool is None and handoff.joints is None and words in handoff.refusal


def test_a_pose_that_fails_a_check_is_refused():
    arm = CELL.arm
    stiff = replace(arm, joints=(*arm.joints[:5], replace(arm.joints[5], lower=-0.1, upper=0.1)))
    short = replace(arm, link_from_tool=arm.link_from_tool @ transform(translation=(0, 0, 0.6)))
    narrow = replace(CELL.hand_camera, fx=6000, fy=6000)
    for change, words in [({"arm": stiff}, "joint_6"), ({"arm": short}, "reach"), ({"hand_camera": narrow}, "see")]:
        assert words in predictor().checked_in(replace(CELL, **change)).predict(CORNERS, TOOL, 0.4).refusal


def test_saved_models_answer_the_same(tmp_path):
    before = predictor().predict(CORNERS, TOOL)
    predictor().save(tmp_path / "handoff")
    network().save(tmp_path / "neural")
    assert (HandoffPredictor.load(tmp_path / "handoff").predict(CORNERS, TOOL).joints == before.joints).all()
    assert (NeuralMap.load(tmp_path / "neural")(np.arange(8.0)) == network()(np.arange(8.0))).all()


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"PK", "damaged"),
        (pack("hand-off predictor", 1, {}), "damaged"),
        (pack("hand-off predictor", 2, {}), "Upgrade"),
        (pack("neural controller", 1, {}), "holds a neural controller"),
    ],
    ids=["cut off", "hollow", "newer", "other"],
)
def test_a_damaged_newer_or_other_file_is_refused(tmp_path, content, words):
    (tmp_path / "model").write_bytes(content)
    with pytest.raises(ArmsightError, match=words):
        HandoffPredictor.load(tmp_path / "model")
