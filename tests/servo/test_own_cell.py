from dataclasses import replace

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from typer.testing import CliRunner

from armsight.cli import app
from armsight.errors import ArmsightError, OutputExistsError
from armsight.geometry.cell import Cell, goal_joints
from armsight.geometry.transforms import transform
from armsight.servo import neural
from armsight.servo.catalogue import make_controller
from armsight.servo.cell_file import read_cell, write_example
from armsight.servo.handoff import samples
from armsight.servo.handoff.predictor import HandoffPredictor
from armsight.servo.loop import close_loop
from armsight.servo.sample_files import read_handoff_samples, read_moves
from armsight.servo.task import Task
from armsight.servo.trials import near_starts
from armsight.simulation.cells import square_cell
from armsight.simulation.prints import random_print
from armsight.storage import pack, unpack
from tests.servo.trained import CELL

PIXELS = [f"{axis}{index}" for index in (1, 2, 3, 4) for axis in "uv"]


def armsight(*arguments):
    return CliRunner().invoke(app, ["servo", *map(str, arguments)], catch_exceptions=False).stdout


def write_csv(path, header, rows):
    np.savetxt(path, rows, "%.6f", ",", header=",".join(header), comments="")
    return path


def handoff_csv(path, count=300, shuffled=False):
    def flat(poses):
        return np.column_stack([poses[:, :3, 3], Rotation.from_matrix(poses[:, :3, :3]).as_quat()])

    taught, parts = samples.simulate(CELL, count, 0), ("x", "y", "z", "qx", "qy", "qz", "qw")
    header = [*PIXELS[:6], *(f"tool_{p}" for p in parts), "proximity", *(f"handoff_{p}" for p in parts)]
    poses = np.roll(taught.poses, int(shuffled), axis=0)
    rows = [taught.corners_px.reshape(-1, 6), flat(taught.tools), taught.proximities, flat(poses)]
    return write_csv(path, header, np.column_stack(rows))


def moves_csv(path, count=600, unit=" [deg]"):
    moves = neural.simulate(CELL, count, 0)
    rows = np.column_stack([np.arange(count + 1), moves.features_px.reshape(-1, 8), np.degrees(moves.joints)])
    return write_csv(path, ["time", *PIXELS, *(name + unit for name in moves.joint_names)], rows)


@pytest.fixture
def example(tmp_path):
    return write_example(tmp_path / "cell")


def test_the_example_describes_the_built_in_cell(example):
    cell, placement = read_cell(example), CELL.placement(0.03, -0.1, 0.5)
    assert goal_joints(cell) == pytest.approx(goal_joints(CELL), abs=1e-5)
    assert cell.goal_px == pytest.approx(CELL.goal_px)
    assert cell.fixed_view(placement) == pytest.approx(CELL.fixed_view(placement))
    assert (cell.spread, cell.turn, cell.proximities) == (CELL.spread, CELL.turn, CELL.proximities)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("version: 1", "version: 2", "Upgrade"),
        ("goal_depth: 0.25", "goal_depth: 250", "goal_depth must be"),
        ("goal_depth: 0.25", "goal_depth: 0.05", "does not fit"),
        ("goal_depth: 0.25", "goal_dept: 0.25", "unknown key 'goal_dept'"),
        ("goal_depth: 0.25", "", "lacks goal_depth"),
        ("[0.48, 0, 0.05]", "[1.48, 0, 0.05]", "cannot hold"),
        ("[0, 0.26, 0.61, 0, 0.7, 0]", "[0, 15, 35, 0, 40, 0]", "radians"),
        ("goal_depth: 0.25", "goal_px: [1, 2, 3]", "8 numbers"),
        ("goal_depth: 0.25", "goal_px: [354, 194, 1925, 194, 1925, 765, 354, 765]", "outside"),
        ("goal_depth: 0.25", "goal_px: [354, 194, 354, 765, 925, 765, 925, 194]", "no view"),
        ("goal_depth: 0.25", "goal_px: [354, 294, 925, 294, 925, 665, 354, 665]", "no view"),
        ("fixed_camera: fixed", "fixed_camera: hand", "no pose"),
    ],
)
def test_a_mistake_in_a_cell_is_named(example, old, new, words):
    example.write_text(example.read_text().replace(old, new))
    with pytest.raises(ArmsightError, match=words):
        read_cell(example)


def test_a_goal_is_shown_by_its_corners_and_replaced_only_on_request(example):
    joints = goal_joints(CELL) + np.array([0.02, 0.01, -0.03, 0.05, 0.02, 0.2])
    seen = CELL.hand_view(joints, CELL.base_from_target)
    armsight("goal", "--cell", example, "--corners", ",".join(map(str, CELL.goal_px.ravel())))
    again = ("goal", "--cell", example, "--corners", ",".join(map(str, seen.ravel())))
    with pytest.raises(OutputExistsError, match="shown goal already"):
        armsight(*again)
    armsight(*again, "--replace")
    cell = read_cell(example)
    assert cell.goal_px == pytest.approx(seen, abs=0.01) and not Task.in_cell(cell).goal_caveat
    assert goal_joints(cell) == pytest.approx(joints, abs=1e-3)
    assert Cell.from_dict(unpack(pack("cell", 1, cell.to_dict()), "cell", 1, "")).goal_px == pytest.approx(cell.goal_px)


def test_a_goal_is_shown_by_a_picture(example, tmp_path):
    label = random_print(1, 320)
    picture = np.full((960, 1280, 3), 128, np.uint8)
    picture[200:680, 300:780] = cv2.resize(label, (480, 480))
    for name, pixels in [("label.png", label), ("picture.png", picture), ("blank.png", picture * 0)]:
        cv2.imwrite(str(tmp_path / name), pixels)
    before = example.read_text()
    with pytest.raises(ArmsightError, match="does not show"):
        armsight("goal", "--cell", example, "--picture", tmp_path / "blank.png", "--reference", tmp_path / "label.png")
    assert example.read_text() == before
    armsight("goal", "--cell", example, "--picture", tmp_path / "picture.png", "--reference", tmp_path / "label.png")
    edges = np.array([[300, 200], [780, 200], [780, 680], [300, 680]]) - 0.5
    assert read_cell(example).goal_px == pytest.approx(edges, abs=0.3)


def test_a_hand_off_is_trained_from_a_cell_and_never_written_over(example, tmp_path):
    assert "50 of 50" in armsight("train", "handoff", "--cell", example, "--out", tmp_path / "model")
    assert HandoffPredictor.load(tmp_path / "model").cell.name == "my cell"
    with pytest.raises(ArmsightError, match="--replace"):
        armsight("train", "handoff", "--cell", example, "--out", tmp_path / "model")


def test_a_hand_off_is_trained_from_samples_alone(tmp_path):
    armsight("train", "handoff", "--samples", handoff_csv(tmp_path / "a.csv"), "--out", tmp_path / "model")
    placement = CELL.placement(0.02, -0.05, 0.6)
    handoff = HandoffPredictor.load(tmp_path / "model").predict(
        CELL.fixed_view(placement), CELL.arm.tool_pose(CELL.home), 0.4
    )
    assert handoff.base_from_tool == pytest.approx(CELL.tool_above(placement, 0.4), abs=0.03)


def test_samples_whose_columns_do_not_belong_together_save_nothing(tmp_path):
    with pytest.raises(ArmsightError, match="explains only"):
        armsight(
            "train", "handoff", "--samples", handoff_csv(tmp_path / "a.csv", 100, True), "--out", tmp_path / "model"
        )
    assert not (tmp_path / "model").exists()


def test_a_neural_controller_trained_from_samples_converges(tmp_path):
    armsight("train", "neural", "--samples", moves_csv(tmp_path / "a.csv"), "--out", tmp_path / "model")
    network = neural.NeuralMap.load(tmp_path / "model")
    controller = make_controller("neural", Task(network.goal_px, CELL.max_speeds), network=network)
    assert network.joint_names == CELL.arm.joint_names
    assert close_loop(controller, near_starts(CELL, 1, 0)[0].simulator(CELL)).steps is not None


def test_a_mistake_in_samples_is_named(tmp_path):
    with pytest.raises(ArmsightError, match=r"joint_1 \[deg\]"):
        read_moves(moves_csv(tmp_path / "a.csv", 60, unit=""))
    with pytest.raises(ArmsightError, match="one column 'proximity'"):
        read_handoff_samples(tmp_path / "a.csv")
    path = handoff_csv(tmp_path / "b.csv", 60)
    path.write_text(path.read_text() + "1,2,3\n")
    with pytest.raises(ArmsightError, match="line 62"):
        read_handoff_samples(path)


@pytest.mark.parametrize("name", ["ibvs", "neural", "uncalibrated"])
def test_a_redundant_arm_converges_without_wandering(name):
    turntable = replace(CELL.arm.links[1], parent_from_link=transform(translation=(-0.4, 0, 0)))
    first, *others = (replace(link, parent=link.parent + 1, joint=link.joint + 1) for link in CELL.arm.links[1:])
    first = replace(first, parent_from_link=transform(translation=(0.4, 0, 0)) @ first.parent_from_link)
    joints = (replace(CELL.arm.joints[0], name="turntable"), *CELL.arm.joints)
    arm = replace(CELL.arm, joints=joints, links=(CELL.arm.links[0], turntable, first, *others), tool_link=7)
    cell = replace(square_cell(), arm=arm, home=np.r_[0, CELL.home])
    network = neural.train_neural(cell) if name == "neural" else None
    for start in near_starts(cell, 4, 0):
        simulator = start.simulator(cell)
        assert close_loop(make_controller(name, Task.in_cell(cell), network=network), simulator).steps is not None
        assert np.abs(simulator.joints - goal_joints(cell)).max() < 0.3
