"""The hand-off paper: which network best predicts a pose from which IBVS converges?"""

from collections.abc import Mapping
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np

from armsight.geometry.cell import Cell
from armsight.geometry.transforms import apply, invert, rotation_vector
from armsight.servo import trials
from armsight.servo.controllers.supervisor import Supervisor
from armsight.servo.features import interaction_matrix
from armsight.servo.handoff import samples
from armsight.servo.handoff.predictor import HandoffPredictor, encode, fit_handoff
from armsight.servo.loop import close_loop
from armsight.servo.task import Task
from armsight.simulation.cells import block_cell
from armsight.simulation.simulator import Simulator
from armsight.values import Progress, no_progress
from armsight.visualization.report import servo_plots
from armsight.workflows.servo.studies import published
from armsight.workflows.servo.studies.report import table, with_progress, write_report

DEFAULT = "MLP 26"
NETWORKS = {f"MLP {units}": ("mlp", units) for units in published.BY_SIZE} | {
    "RBF": ("rbf", 60),
    "Elman": ("elman", 26),
}
"""Each network's kind and number of hidden units."""
TABLE_STARTS = 50
"""The two tables average over this many of the starts."""


def run(out: Path, seed: int = 0, progress: Progress = no_progress, count: int = 200) -> dict[str, Any]:
    """Run the study from `count` random starts, write its report into the folder `out`, and return its summary."""
    cell = block_cell()
    taught = samples.simulate(cell, samples.COUNT, seed)
    starts = trials.far_starts(cell, count, seed)
    predictors = {}
    trainings = {}
    for name in with_progress([*NETWORKS], "training", progress):
        kind, units = NETWORKS[name]
        predictors[name], trainings[name] = fit_handoff(taught, cell, kind, units, seed=seed)
    proximities = np.linspace(*cell.proximities, 6).round(3).tolist()
    switches = {}
    for name in with_progress([*NETWORKS], "tables", progress):
        switches[name] = {each: _at_switch(cell, predictors[name], starts[:TABLE_STARTS], each) for each in proximities}

    networks: dict[str, dict[str, Any]] = {}
    examples = {}
    for name in with_progress(published.NETWORKS, "hand-offs", progress):
        training = trainings[name]
        tried = [trials.try_handoff(cell, predictors[name], start) for start in starts]
        examples[name] = tried[0].simulator
        networks[name] = {
            "test_r": training.test_r,
            "worst_output_r": min(training.output_rs.values()),
            "miss_mm": float(np.mean([row["miss_mm"] for row in switches[name].values()])),
            "refused": sum(bool(trial.refusal) for trial in tried),
            "in_view_pct": 100 * sum(trial.in_view for trial in tried) / count,
            **trials.tally([trial.steps for trial in tried]),
        }
    simulators = [start.simulator(cell) for start in starts]
    runs = [
        close_loop(Supervisor(Task.in_cell(cell)), each) for each in with_progress(simulators, "supervisor", progress)
    ]
    changes = [len(run.modes) - 1 for run in runs]
    supervisor = trials.tally([run.steps for run in runs])
    supervisor |= {"mean_switches": float(np.mean(changes)), "most_switches": max(changes)}

    compared = {name: trainings[name] for name in published.NETWORKS}
    servo_plots.regressions(out / "regression.png", compared)
    servo_plots.histograms(out / "error_histograms.png", compared)
    _plot_courses(out, cell, examples | {"supervisor": simulators[0]})
    summary = {
        "seed": seed,
        "starts": count,
        "noise_px": cell.noise_px,
        "latency_s": cell.latency,
        "network": DEFAULT,
        **networks[DEFAULT],
        **{f"supervisor_{key}": value for key, value in supervisor.items()},
        "ranking": sorted(networks, key=lambda name: (-networks[name]["converged_pct"], networks[name]["miss_mm"])),
        "networks": networks,
        "at_switch": switches,
    }
    return write_report(out, summary, _sections(cell, summary, supervisor))


def _at_switch(cell: Cell, predictor: HandoffPredictor, starts: list[trials.Start], proximity: float) -> dict[str, Any]:
    """Measure the errors at the predicted pose, before any check, and average them over the starts."""
    rows = []
    for start in starts:
        placement = start.base_from_target
        corners = start.simulator(cell).fixed_features()
        pose = predictor.pose(corners, cell.arm.tool_pose(start.joints), proximity)
        ideal, goal = (cell.tool_above(placement, distance) for distance in (proximity, cell.goal_depth))
        points = apply(invert(pose @ cell.tool_from_camera) @ placement, cell.corners)
        miss = encode(pose, predictor.reference) - encode(ideal, predictor.reference)
        row = {
            "mse": np.mean(miss**2),
            "condition": np.linalg.cond(interaction_matrix(points / points[:, 2:], points[:, 2].mean())),
            "pose_error_mm": 1000 * np.linalg.norm((pose - goal)[:3, 3]),
            "pixel_error": np.linalg.norm(cell.hand_camera.project(points) - cell.goal_px),
            "miss_mm": 1000 * np.linalg.norm(miss[:3]),
        }
        rows.append(row)
    return {key: float(np.mean([row[key] for row in rows])) for key in rows[0]}


def _plot_courses(out: Path, cell: Cell, simulators: Mapping[str, Simulator]) -> None:
    """Draw the paper's figures 7 to 9, for the first start."""
    errors: dict[str, Any] = {"norm of the image error (px)": {}, "camera's distance to its goal (mm)": {}}
    poses: dict[str, Any] = {f"camera {axis} (m)": {} for axis in "xyz"}
    poses |= {f"turn about {axis} from the goal (rad)": {} for axis in "xyz"}
    for name, simulator in simulators.items():
        times = cell.period * np.arange(len(simulator.path))
        cameras = cell.eye.tool_pose(np.array(simulator.path))
        goal = cell.tool_above(simulator.base_from_target, cell.goal_depth) @ cell.tool_from_camera
        courses = [
            np.linalg.norm(np.array(simulator.views) - cell.goal_px, axis=(1, 2)),
            1000 * np.linalg.norm((cameras - goal)[:, :3, 3], axis=1),
            *cameras[:, :3, 3].T,
            *rotation_vector(cameras[:, :3, :3] @ goal[:3, :3].T).T,
        ]
        for lines, course in zip([*errors.values(), *poses.values()], courses, strict=True):
            lines[name] = (times, course)
    servo_plots.curves(out / "error_over_time.png", errors, "time (s)", yscale="log")
    servo_plots.curves(out / "trajectories.png", poses, "time (s)")


def _sections(cell: Cell, summary: dict[str, Any], supervisor: dict[str, Any]) -> list[str]:
    at_switch = summary["at_switch"]
    least, greatest = cell.proximities
    by_size = {}
    for units in published.BY_SIZE:
        rows = at_switch[f"MLP {units}"]
        by_size[units] = {proximity: (row["mse"], row["condition"]) for proximity, row in rows.items()}
    figures = itemgetter("condition", "pose_error_mm", "pixel_error", "miss_mm")
    by_network = {}
    for proximity in at_switch[DEFAULT]:
        by_network[proximity] = {name: figures(at_switch[name][proximity]) for name in published.NETWORKS}
    beside = {name: {"published R": published.HANDOFF_R.get(name), **row} for name, row in summary["networks"].items()}
    their_sizes = {n: dict(zip(published.SIZE_PROXIMITIES, row, strict=True)) for n, row in published.BY_SIZE.items()}
    their_networks = {p: dict(zip(published.NETWORKS, row, strict=True)) for p, row in published.BY_NETWORK.items()}
    return [
        "# The learned hand-off",
        f"Simulated, with seed {summary['seed']}: {summary['starts']} starts with the target out of the hand camera's "
        f"view, {cell.noise_px:g} px of noise and {1000 * cell.latency:g} ms of latency. A step is {cell.period:g} s. "
        f"The paper's proximities of up to 1.6 m are beyond this arm's reach, so ours are {least:g} to {greatest:g} m.",
        "A hand-off has converged if IBVS, after the one predicted move, never loses a feature and brings the true "
        "mean error under 1 px to stay. A refusal is a failure. `miss_mm` is the distance to the ideal hand-off.",
        table("network", beside),
        f"Our ranking, by convergence and then by miss: {', '.join(summary['ranking'])}. The paper prefers the RBF.",
        table("on the same starts", {"supervisor": supervisor}),
        "## Table 1: mean squared error / condition number, by hidden units and proximity (m)",
        table("ours", by_size),
        table("published", their_sizes),
        "## Table 2: condition number / pose error / pixel error at the switch, by proximity (m) and network",
        "Our pose error is the distance to the goal in mm; a fourth figure gives the miss. The paper names no unit.",
        table("ours", by_network),
        table("published", their_networks),
    ]
