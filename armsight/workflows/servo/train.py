"""Train the hand-off predictor or the neural controller for one's own cell, try it out, and save it."""

import zipfile
from collections import Counter
from pathlib import Path

import numpy as np

from armsight.errors import ArmsightError
from armsight.geometry.cell import Cell
from armsight.servo import neural, trials
from armsight.servo.catalogue import make_controller
from armsight.servo.cell_file import read_cell
from armsight.servo.handoff import predictor, samples
from armsight.servo.loop import close_loop
from armsight.servo.networks.training import Training
from armsight.servo.sample_files import read_handoff_samples, read_moves
from armsight.servo.task import Task
from armsight.storage import check_output
from armsight.values import Progress, no_progress

TRIALS = 50
LEAST_EXPLAINED = 0.9
"""A network must explain this share of its test samples' variance. The papers' own explain more than 0.96."""


def train_handoff(
    out: Path,
    cell_file: Path | None,
    sample_file: Path | None,
    *,
    kind: str = "mlp",
    units: int = predictor.UNITS,
    seed: int = 0,
    replace: bool = False,
    progress: Progress = no_progress,
) -> list[str]:
    """Train and save a hand-off predictor, from the samples or else the simulated cell. Return a report's lines."""
    cell = _prepare(out, cell_file, sample_file, replace)
    taught = (
        read_handoff_samples(sample_file) if sample_file else samples.simulate(_required(cell), samples.COUNT, seed)
    )
    model, training = predictor.fit_handoff(taught, cell, kind, units, seed=seed, progress=progress)
    report = [_check_fit(training, sample_file or cell_file)]
    if cell is None:
        report.append("With no --cell, its poses are not checked for reach, joint limits or visibility.")
    else:
        tried = [trials.try_handoff(cell.simulated, model, start) for start in trials.far_starts(cell, TRIALS, seed)]
        report.append(_check_convergence([trial.steps for trial in tried], cell_file))
        refusals = Counter(trial.refusal for trial in tried if trial.refusal)
        report += [f"{count} refused: {refusal}" for refusal, count in refusals.most_common(3)]
    model.save(out)
    return report


def train_neural(
    out: Path,
    cell_file: Path | None,
    sample_file: Path | None,
    *,
    units: int = neural.UNITS,
    seed: int = 0,
    replace: bool = False,
    progress: Progress = no_progress,
) -> list[str]:
    """Train and save a neural controller, from the samples or else the simulated cell. Return a report's lines."""
    cell = _prepare(out, cell_file, sample_file, replace)
    if sample_file:
        moves = read_moves(sample_file, cell.arm.joint_names if cell else None)
    else:
        moves = neural.simulate(_required(cell), neural.SAMPLES, seed)
    Task(moves.features_px[0], np.ones_like(moves.joints[0]))  # Refuses a goal that is degenerate.
    network, training = neural.fit_neural(moves, units, seed, progress)
    report = [_check_fit(training, sample_file or cell_file)]
    report.append(f"It moves {', '.join(network.joint_names)} to the goal {network.goal_px.round(1).tolist()}.")
    if network.goal_caveat:
        report.append(network.goal_caveat)
    if cell is not None and sample_file is None:
        runs = [
            close_loop(make_controller("neural", Task.in_cell(cell.simulated), network=network), start.simulator(cell))
            for start in trials.near_starts(cell, TRIALS, seed)
        ]
        report.append(_check_convergence([run.steps for run in runs], cell_file))
    network.save(out)
    return report


def _prepare(out: Path, cell_file: Path | None, sample_file: Path | None, replace: bool) -> Cell | None:
    if cell_file is None and sample_file is None:
        raise ArmsightError("Give --cell, --samples or both. `armsight servo cell --out DIR` writes an example cell.")
    check_output(out, replace, [cell_file, sample_file])
    if out.exists() and out.stat().st_size and not zipfile.is_zipfile(out):
        raise ArmsightError(f"{out} is no model, so it is never replaced. Choose another --out.")
    return read_cell(cell_file) if cell_file else None


def _required(cell: Cell | None) -> Cell:
    assert cell is not None
    return cell


def _check_fit(training: Training, source: Path | None) -> str:
    explained = 1 - training.test_mse / max(training.wanted.var(axis=0).mean(), 1e-12)
    if not explained >= LEAST_EXPLAINED:
        raise ArmsightError(
            f"{source}: the network explains only {max(explained, 0):.0%} of the test samples' variance, so it was not "
            "saved. Check that each row's columns belong together, or give more samples or more --units."
        )
    return f"On {len(training.wanted)} test samples, R is {training.test_r:.5f} and the MSE {training.test_mse:.2e}."


def _check_convergence(steps: list[int | None], source: Path | None) -> str:
    converged = sum(count is not None for count in steps)
    if not converged:
        raise ArmsightError(f"{source}: no simulated start converged, so nothing was saved. Check the cell's poses.")
    return f"In the simulated cell, {converged} of {len(steps)} random starts converged."
